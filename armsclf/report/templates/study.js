const table = document.getElementById("scans");
const [search, wanted, pictures, shown] = ["search", "status", "pictures", "shown"].map((id) => document.getElementById(id));
const scans = [...table.tBodies];
const words = new Map(
  scans.map((scan) => [scan, `${scan.rows[0].cells[0].textContent} ${scan.querySelector(".reason").textContent}`.toLowerCase()]),
);

function filter() {
  const query = search.value.trim().toLowerCase();
  for (const scan of scans) {
    scan.hidden = !words.get(scan).includes(query) || (wanted.value !== "" && scan.className !== wanted.value);
  }
  table.classList.toggle("compact", !pictures.checked);
  shown.value = `${scans.filter((scan) => !scan.hidden).length} of ${scans.length} shown`;
}

function sortBy(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const key = (scan) => {
    const value = parseFloat(scan.rows[0].cells[heading.cellIndex].textContent.replace("−", "-"));
    return Number.isNaN(value) ? Number.MAX_VALUE : sign * value;
  };
  table.append(...[...scans].sort((a, b) => key(a) - key(b)));
}

function showPicture(link) {
  const row = link.closest("tbody").rows[1];
  const picture = new Image();
  picture.onerror = () => picture.replaceWith(` The picture is not beside this page. In the output folder it is ${decodeURIComponent(link.getAttribute("href"))}.`);
  picture.alt = "Mask, tissues and warp";
  picture.src = link.href;
  row.cells[0].append(picture);
  row.hidden = false;
  link.remove();
  pictures.checked = true;
  filter();
}

table.addEventListener("click", (event) => {
  if (event.target.matches("th button")) sortBy(event.target.parentElement);
  if (event.target.matches("a")) {
    event.preventDefault();
    showPicture(event.target);
  }
});
for (const control of [search, wanted, pictures]) control.addEventListener("input", filter);
filter();
