// Lets readers sort long tables by any column.
(() => {
  "use strict";
  const names = new Intl.Collator("en", { numeric: true }); // so that 2 comes before 10
  const figure = (text) => Number(text.replaceAll(",", "").match(/-?\d+(\.\d+)?(e[-+]?\d+)?/)?.[0]);

  function sort(table, heading) {
    const rising = heading.getAttribute("aria-sort") !== "ascending";
    const cell = (row) => row.cells[heading.cellIndex];
    const compare = (first, second) => {
      const [a, b] = [first, second].map((row) => cell(row).textContent);
      if (cell(first).tagName === "TH") return (rising ? 1 : -1) * (a - b || names.compare(a, b));
      const [x, y] = [a, b].map(figure);
      return isNaN(x) - isNaN(y) || (rising ? x - y : y - x) || 0; // undefined figures stay last
    };
    table.tBodies[0].append(...[...table.tBodies[0].rows].sort(compare));
    for (const each of heading.parentNode.cells) each.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", rising ? "ascending" : "descending");
  }

  for (const heading of document.querySelectorAll("table.sortable thead th")) {
    if (!heading.textContent) continue;
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.onclick = () => sort(heading.closest("table"), heading);
    heading.append(button);
  }
})();
