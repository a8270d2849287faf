const table = document.getElementById("scans");
const [search, wanted, pictures, shown] = ["search", "status", "pictures", "shown"].map((id) => document.getElementById(id));
const scans = [...table.tBodies];
const words = new Map(
  scans.map((scan) => [scan, `${scan.rows[0].cells[0].textContent} ${scan.querySelector(".reason").textContent}`.toLowerCase()]),
);
let arePicturesShown = true;

function showPicture(scan, isShown) {
  const [opener, figure] = [".opener", "figure"].map((name) => scan.querySelector(name));
  if (isShown && !figure.querySelector("img")) loadPicture(figure, opener);
  figure.hidden = !isShown;
  scan.rows[1].hidden = !isShown && !scan.querySelector(".reason").textContent;
  opener.ariaExpanded = isShown;
  opener.textContent = isShown ? "hide" : "picture";
}

function loadPicture(figure, link) {
  const picture = new Image();
  picture.alt = figure.firstElementChild.textContent;
  picture.onerror = () => {
    picture.hidden = true;
    figure.append(`The picture is not beside this page. In the output folder it is ${decodeURIComponent(link.getAttribute("href"))}.`);
  };
  picture.src = link.href;
  figure.append(picture);
}

function followControls() {
  const query = search.value.trim().toLowerCase();
  for (const scan of scans) {
    scan.hidden = !words.get(scan).includes(query) || (wanted.value !== "" && scan.className !== wanted.value);
  }
  shown.value = `${scans.filter((scan) => !scan.hidden).length} of ${scans.length} shown`;
  if (pictures.checked === arePicturesShown) return;
  arePicturesShown = pictures.checked;
  // Only those within the file open together: a thousand from the folder would stall the page.
  for (const opener of table.querySelectorAll(arePicturesShown ? "button.opener" : ".opener")) {
    showPicture(opener.closest("tbody"), arePicturesShown);
  }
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

table.addEventListener("click", (event) => {
  if (event.target.matches("th button")) sortBy(event.target.parentElement);
  if (event.target.matches(".opener")) {
    event.preventDefault();
    showPicture(event.target.closest("tbody"), event.target.ariaExpanded !== "true");
  }
});
for (const control of [search, wanted, pictures]) control.addEventListener("input", followControls);
// On the way back to this page, a browser restores the controls after it has loaded, and sends no event.
addEventListener("pageshow", () => setTimeout(followControls));
followControls();
