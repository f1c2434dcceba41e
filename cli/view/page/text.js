/* Numbers as people read them, and the only way that text enters the page. */
/* exported byId, element, fillFigures, formatCount, formatShare, formatTime, plural */

const byId = (id) => document.getElementById(id);

/** Names come from the traced program, so they are only ever set as text, never as markup. */
function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** Fills a definition list from an object of labels and values. */
function fillFigures(list, figures) {
  list.replaceChildren(
    ...Object.entries(figures).map(([label, value]) =>
      element("div", "", element("dt", "", label), element("dd", "", value)),
    ),
  );
}

const countFormat = new Intl.NumberFormat("en-US");
const formatCount = (count) => countFormat.format(count);
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Null stands for a time that the trace does not know. */
function formatTime(ns, digits = 3) {
  if (ns === null) return "–";
  const rounded = Number(ns.toPrecision(digits));
  const units = [["s", 1e9], ["ms", 1e6], ["µs", 1e3]];
  const [unit, size] = units.find(([, least]) => rounded >= least) ?? ["ns", 1];
  return `${Number((rounded / size).toPrecision(digits))} ${unit}`;
}

function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.1 ? "<0.1%" : `${percent.toFixed(1)}%`;
}
