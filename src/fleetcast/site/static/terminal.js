// Draws rows of saved cells as text. A row that has not changed keeps its nodes and its selection.
"use strict";

class Terminal {
  static #BITS = { bold: 1, dim: 2, italic: 4, reverse: 16, conceal: 32 };
  static #LINES = { "line-through": 64, overline: 128, underline: 256 };
  // Other characters may come from a font of another width, so each gets a box of one cell.
  static #STRETCHES = /([ -~\u2500\u2502\u2580\u2584\u2588]+)|./gsu;

  #screen;
  #colors;
  #shown = [];

  constructor(screen, { cols, rows, colors }) {
    this.#screen = screen;
    this.#colors = colors;
    screen.style.setProperty("--cols", cols);
    screen.style.setProperty("--rows", rows);
    screen.style.minWidth = `${cols}ch`;
    Object.assign(screen.parentElement.style, { color: colors[0], background: colors[1] });
  }

  show(rows) {
    if (rows.length !== this.#shown.length) {
      this.#screen.replaceChildren(...rows.map(() => document.createElement("span")));
      this.#shown = [];
    }
    rows.forEach((row, y) => {
      if (row !== this.#shown[y]) {
        this.#screen.children[y].replaceChildren(...row.map((run) => this.#run(run)), "\n");
      }
    });
    this.#shown = rows;
  }

  #color(color, fallback) {
    if (color === null) return this.#colors[fallback];
    return typeof color === "string" ? color : this.#colors[color + 2];
  }

  #run([text, fg = null, bg = null, attrs = 0, , cluster = 0]) {
    const { bold, dim, italic, reverse, conceal } = Terminal.#BITS;
    const span = document.createElement("span");
    let [ink, paper] = [this.#color(fg, 0), this.#color(bg, 1)];
    if (attrs & reverse) [ink, paper] = [paper, ink];
    if (attrs & dim) ink = `color-mix(in srgb, ${ink} 60%, ${paper})`;
    const lines = Object.keys(Terminal.#LINES).filter((name) => attrs & Terminal.#LINES[name]);
    Object.assign(span.style, {
      color: attrs & conceal ? "transparent" : ink,
      background: paper === this.#colors[1] ? "" : paper,
      fontWeight: attrs & bold ? "bold" : "",
      fontStyle: attrs & italic ? "italic" : "",
      textDecorationLine: lines.join(" "),
    });
    if (cluster) {
      span.append(Terminal.#cell(text, cluster));
    } else {
      for (const [stretch, plain] of text.matchAll(Terminal.#STRETCHES)) {
        span.append(plain ?? Terminal.#cell(stretch, 1));
      }
    }
    return span;
  }

  static #cell(text, width) {
    const cell = Object.assign(document.createElement("span"), { className: "cell" });
    cell.textContent = text;
    cell.style.width = `${width}ch`;
    return cell;
  }
}
