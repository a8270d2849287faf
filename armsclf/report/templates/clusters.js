// A click on a cluster's row, or on its button, moves that map's viewer to the cluster's peak.
for (const row of document.querySelectorAll("tr[data-peak]")) {
  row.addEventListener("click", () => {
    const map = row.closest(".map"), frame = map.querySelector("iframe");
    for (const other of map.querySelectorAll("tr[data-peak]")) other.ariaCurrent = other === row;
    frame.closest("details").open = true;
    frame.contentWindow.postMessage(JSON.parse(row.dataset.peak), "*");
    frame.scrollIntoView({ block: "nearest" });
  });
}
