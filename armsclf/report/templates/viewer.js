// Inside a viewer's frame: go to the place, in millimetres, that the page around it posts.
addEventListener("message", ({ source, data }) => {
  if (source !== parent || !window.viewer || !Array.isArray(data)) return;
  ["X", "Y", "Z"].forEach((axis, index) => {
    const slice = Math.round((data[index] - grid.corner[index]) / grid.spacing);
    viewer.numSlice[axis] = Math.max(0, Math.min(slice, viewer.nbSlice[axis] - 1));
  });
  viewer.init();
  viewer.drawAll();
});
