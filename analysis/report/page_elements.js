// The page's scripts are joined into one. Text from the trace enters the page only through `add`,
// and so only as text nodes.
/* exported add, addButton, addQueries, report */
'use strict';

// What report_page.cc has put in the page.
const report = JSON.parse(document.getElementById('report').textContent);

function add(parent, tag, text = '', className = '') {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

function addButton(parent, text, onClick) {
  const button = add(parent, 'button', text);
  button.addEventListener('click', onClick);
  return button;
}

function addQueries(parent, queries) {
  if (!queries.some(Boolean)) return;
  const details = add(parent, 'details');
  add(details, 'summary', 'SQL');
  for (const sql of queries) if (sql) add(details, 'pre', sql);
}
