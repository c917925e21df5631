// Handles a request every 20 ms, in the way that its argument names.
/* eslint-env node */
'use strict';

const bus = new (require('events'))().setMaxListeners(0);
const cache = new Map();
const rows = (count) => Array.from({length: count}, (_, id) => ({id, text: `row ${Math.random()}`}));

const handlers = {
  garbage() {
    JSON.parse(JSON.stringify(rows(300)));
  },
  // Each listener keeps its request alive.
  listeners() {
    const request = rows(200);
    bus.on('reload', () => request.length);
  },
  // Misses get rarer, so it fills ever more slowly.
  cache() {
    const key = Math.floor(Math.random() * 1000);
    if (!cache.has(key)) cache.set(key, Buffer.alloc(60000, key));
  },
};
setInterval(handlers[process.argv[2]], 20);
