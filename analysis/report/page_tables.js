// Tables. A heading sorts by its column, and a row with details opens to show them.
/* global add, addButton */
/* exported drawTable */
'use strict';

// Numbers sort largest first, text from A, and what is missing last.
function compareCells(a, b) {
  if (a.isNumber !== b.isNumber) return a.isNumber ? 1 : -1;
  if (!a.isNumber) return a.text.localeCompare(b.text);
  if (a.number === null || b.number === null) return (a.number === null) - (b.number === null);
  return b.number - a.number;
}

function addOpener(cell, text, body, details) {
  let opened = null;
  const button = addButton(cell, text, () => {
    if (opened) {
      opened.remove();
      opened = null;
    } else {
      opened = add(body, 'tr', '', 'opened');
      const inner = add(opened, 'td');
      inner.colSpan = cell.parentNode.children.length;
      drawTable(inner, details);
    }
    button.setAttribute('aria-expanded', opened !== null);
  });
  button.setAttribute('aria-expanded', false);
}

// Each row has a body of its own, so that its details move with it.
function drawRow(table, row, classes, hasOpeners) {
  const body = add(table, 'tbody');
  const line = add(body, 'tr');
  row.cells.forEach(({text}, column) => {
    const cell = add(line, 'td', '', classes[column]);
    if (column === 0 && row.details) {
      addOpener(cell, text, body, row.details);
    } else {
      add(cell, 'span', text, column === 0 && hasOpeners ? 'indented' : '');
    }
  });
  return {cells: row.cells, body};
}

function drawTable(parent, {headings, rows}) {
  const table = add(add(parent, 'div', '', 'rows'), 'table');
  const classes = headings.map(
      (heading, column) => rows.every((row) => row.cells[column].isNumber) ? 'number' : '');
  const headingLine = add(add(table, 'thead'), 'tr');
  const hasOpeners = rows.some((row) => row.details);
  const drawn = rows.map((row) => drawRow(table, row, classes, hasOpeners));
  headings.forEach((heading, column) => {
    const cell = add(headingLine, 'th', '', classes[column]);
    const [usual, reverse] = classes[column] ? ['descending', 'ascending'] : ['ascending', 'descending'];
    addButton(cell, heading, () => {
      const isReversed = cell.getAttribute('aria-sort') === usual;
      for (const other of headingLine.children) other.removeAttribute('aria-sort');
      cell.setAttribute('aria-sort', isReversed ? reverse : usual);
      drawn.sort((a, b) => (isReversed ? -1 : 1) * compareCells(a.cells[column], b.cells[column]));
      for (const {body} of drawn) table.appendChild(body);
    });
  });
}
