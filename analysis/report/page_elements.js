// The page's scripts are joined into one. Text from the trace enters the page only through `add`
// and `addProse`, and so only as text nodes.
/* exported add, addButton, addProse, addQueries, handleKeys */
'use strict';

function add(parent, tag, text = '', className = '') {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

// For text that was written for a terminal too, where `backticks` stand for code.
function addProse(parent, tag, text, className = '') {
  const element = add(parent, tag, '', className);
  text.split(/`([^`]+)`/).forEach((piece, index) => {
    if (index % 2 === 1) {
      add(element, 'code', piece);
    } else {
      // A number stays on one line with its unit.
      element.append(piece.replace(/(\d) (?=[KMGT]iB|m?s\b)/g, '$1\u00a0'));
    }
  });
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

// Makes a figure a stop of the Tab key. `actions` has a function for each key that it takes.
function handleKeys(element, label, actions) {
  element.tabIndex = 0;
  element.setAttribute('role', 'application');
  element.setAttribute('aria-label', label);
  element.addEventListener('keydown', (event) => {
    if (!actions[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}
