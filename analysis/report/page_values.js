// Sizes and times in words. Sizes read as those in the tables do: see row_text.cc.
/* global report */
/* exported formatMoment, formatTick, formatValue, makeDateTicks */
'use strict';

const BINARY_PREFIXES = ['', 'Ki', 'Mi', 'Gi', 'Ti'];

// The largest prefix that suits the value, as a power of 1024.
function choosePower(value, unit, highest) {
  let power = 0;
  while (unit.isBinary && power < highest && Math.abs(value) >= 1024 ** (power + 1)) ++power;
  return power;
}

// Short, for an axis.
function formatTick(value, unit) {
  if (value === 0) return '0';
  const power = choosePower(value, unit, BINARY_PREFIXES.length - 1);
  return `${Number((value / 1024 ** power).toPrecision(4))} ${BINARY_PREFIXES[power]}${unit.name}`;
}

// It stops at the prefix Mi, since a larger one would round a change away.
function formatValue(value, unit) {
  const power = choosePower(value, unit, BINARY_PREFIXES.indexOf('Mi'));
  if (power === 0) return formatTick(value, unit);
  // Sampled sizes often lie halfway, and must be rounded as the sentences have them.
  const digits = {minimumFractionDigits: 1, maximumFractionDigits: 1, roundingMode: 'halfEven'};
  return `${(value / 1024 ** power).toLocaleString('en', digits)} ${BINARY_PREFIXES[power]}${unit.name}`;
}

// "12-27 09:30:05", in UTC as the report's sentences are.
function formatDate(seconds) {
  const date = new Date(Date.parse(report.started) + seconds * 1000);
  return date.toISOString().slice(5, 19).replace('T', ' ');
}

function formatMoment(seconds) {
  return report.started ? `${formatDate(seconds)} UTC` : `${seconds.toFixed(3)} s`;
}

// Ticks at round times of the clock.
function makeDateTicks(from, to, pixels) {
  const steps = [5, 15, 60, 300, 900, 3600, 3 * 3600, 12 * 3600, 86400, 2 * 86400, 7 * 86400];
  const least = (to - from) * 70 / pixels;
  const step = steps.find((each) => each >= least) || Math.ceil(least / 86400) * 86400;
  const start = Date.parse(report.started) / 1000;
  const ticks = [];
  for (let time = Math.ceil((start + from) / step) * step; time <= start + to; time += step) {
    const [day, clock] = formatDate(time - start + 0.001).split(' ');
    const label = clock === '00:00:00' ? day : clock.slice(0, step < 60 ? 8 : 5);
    ticks.push({v: time - start, label});
  }
  return ticks;
}
