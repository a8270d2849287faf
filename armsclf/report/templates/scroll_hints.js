// A table that is wider than the screen says so, and can be scrolled from the keyboard.
for (const frame of document.querySelectorAll(".scroll")) {
  const hint = Object.assign(document.createElement("p"), { className: "scroll-hint screen-only", hidden: true });
  hint.textContent = "Scroll the table sideways for more columns →";
  frame.before(hint);
  new ResizeObserver(() => {
    hint.hidden = frame.scrollWidth <= frame.clientWidth + 1;
    frame.tabIndex = hint.hidden ? -1 : 0;
  }).observe(frame);
}
