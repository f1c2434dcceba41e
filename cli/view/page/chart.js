/* global attachTooltip, element */
/* exported Chart */

const NARROWEST_LABEL = 34;

/** A function keeps its warm colour in every picture and every run. */
function hueOf(name) {
  let hash = 0;
  for (const character of name) hash = Math.imul(hash ^ character.codePointAt(0), 0x9e3779b1);
  return 8 + ((hash >>> 16) % 42);
}

/**
 * Stacked frames over a horizontal range: the flame graph and the timelines.
 * A frame has start, width, depth and either fn, a row of the function table, or a label.
 */
class Chart {
  #frameOf = new Map();
  #frames = [];
  #pixels = 0;

  /** Frames narrower than `narrowest` pixels are not drawn. */
  constructor(area, state, { narrowest, describe, click }) {
    this.area = area;
    this.state = state;
    this.narrowest = narrowest;

    attachTooltip(area, (target) => {
      const frame = this.#frameOf.get(target);
      return frame && describe(frame);
    });
    area.addEventListener("click", ({ target }) => {
      if (this.#frameOf.has(target)) click(this.#frameOf.get(target));
    });
    addEventListener("resize", () => area.clientWidth !== this.#pixels && this.#draw());
  }

  /** Shows the range that `focus` covers. */
  show(frames, focus) {
    this.#frames = frames;
    this.focus = focus;
    this.#draw();
  }

  /** Marks the selected function and the matches of the search. */
  mark() {
    const { matches, selected } = this.state;
    this.area.classList.toggle("searching", matches !== null);
    for (const [box, { fn }] of this.#frameOf) {
      box.classList.toggle("match", matches?.has(fn) ?? false);
      box.classList.toggle("selected", fn === selected && box.hasChildNodes());
    }
  }

  #draw() {
    if (!this.focus) return;
    const { start, width } = this.focus;
    this.#pixels = this.area.clientWidth;
    const scale = this.#pixels / (width || 1);
    const rows = element("div", "rows");
    let deepest = 0;

    this.#frameOf.clear();
    for (const frame of this.#frames) {
      const left = Math.max(frame.start - start, 0) * scale;
      const right = Math.min(frame.start + frame.width - start, width) * scale;
      const outside = right < left || (right === left && frame.width > 0);
      if (frame !== this.focus && (outside || right - left < this.narrowest)) continue;
      rows.append(this.#box(frame, left, right - left));
      deepest = Math.max(deepest, frame.depth);
    }
    rows.style.height = `calc(${deepest + 1} * var(--row))`;
    this.mark();
    this.area.replaceChildren(rows);
  }

  #box(frame, left, pixels) {
    const { fn } = frame;
    const box = element("div", fn ? "frame" : "frame neutral");
    const share = 100 / this.#pixels;

    if (pixels >= NARROWEST_LABEL) box.append(fn?.short ?? frame.label);
    if (fn) {
      fn.hue ??= hueOf(fn.name);
      box.style.setProperty("--hue", fn.hue);
    }
    box.classList.toggle("outer", frame.depth < this.focus.depth);
    box.style.left = `${left * share}%`;
    box.style.width = `${(pixels > 3 ? pixels - 1 : pixels) * share}%`;
    box.style.top = `calc(${frame.depth} * var(--row))`;
    this.#frameOf.set(box, frame);
    return box;
  }
}
