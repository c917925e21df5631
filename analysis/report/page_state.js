// Which report is shown, and which of its figures depend on the page's width.
//
// A page has one main report, and may have parts: further reports that the main one links to. The
// address says which is shown, so that a part can be bookmarked and the Back button works.
/* global add, addProse */
/* exported addPartLink, addTextOrLink, isPartShown, loadReport, report */
'use strict';

// What report_page.cc has put in the page.
const readData = (element) => JSON.parse(element.textContent);
const partNames = readData(document.getElementById('part-names'));
let report = null;

// Each has a function `fit`, and may have one to `destroy` it.
const fittedFigures = [];

function findShownPart() {
  const match = /^#part-(\d+)$/.exec(location.hash);
  return match && document.getElementById(`data-of-part-${match[1]}`);
}

function isPartShown() {
  return findShownPart() !== null;
}

function loadReport() {
  for (const figure of fittedFigures.splice(0)) if (figure.destroy) figure.destroy();
  report = readData(findShownPart() || document.getElementById('report'));
}

function addPartLink(parent, name) {
  add(parent, 'a', name).href = `#part-${partNames.indexOf(name)}`;
}

function addTextOrLink(parent, text, isNameOfPart) {
  if (isNameOfPart) {
    addPartLink(parent, text);
  } else {
    addProse(parent, 'span', text);
  }
}

function fitFigures() {
  for (const figure of fittedFigures) figure.fit();
}

// No script runs once a page has been laid out for paper, so it gets a sheet's width beforehand.
function setPrinting(isPrinting) {
  document.documentElement.classList.toggle('printing', isPrinting);
  fitFigures();
}

window.addEventListener('resize', fitFigures);
window.addEventListener('beforeprint', () => setPrinting(true));
window.addEventListener('afterprint', () => setPrinting(false));
