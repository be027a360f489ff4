// Sorts a table by the column whose heading is clicked, and hides what the menus leave out.

for (const heading of document.querySelectorAll(".numbers th")) {
    heading.addEventListener("click", () => {
        const table = heading.closest("table");
        const sign = heading.ariaSort === "ascending" ? -1 : 1;
        table.querySelectorAll("th").forEach((other) => (other.ariaSort = null));
        heading.ariaSort = sign > 0 ? "ascending" : "descending";
        const cell = (row) => row.cells[heading.cellIndex];
        const isMissing = (row) => !cell(row).dataset.key && !cell(row).classList.contains("text");
        const order = (a, b) => (a.dataset.key ? a.dataset.key - b.dataset.key : a.textContent.localeCompare(b.textContent));
        const rows = [...table.tBodies[0].rows].sort((a, b) => isMissing(a) - isMissing(b) || sign * order(cell(a), cell(b)));
        table.tBodies[0].append(...rows);
    });
}

const menus = [...document.querySelectorAll(".filters select")];
const tagged = (menu) => [...document.querySelectorAll(`[data-${menu.name}]`)];
for (const menu of menus) {
    new Set(tagged(menu).map((item) => item.dataset[menu.name])).forEach((value) => menu.add(new Option(value)));
    menu.addEventListener("change", () => {
        for (const item of menus.flatMap(tagged)) {
            item.hidden = menus.some(({ name, value }) => value && name in item.dataset && item.dataset[name] !== value);
        }
    });
}
