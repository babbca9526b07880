// The record's text: its highlights, and selection by mouse or keyboard. Offsets are UTF-16 code units.

const MAX_WORDS_PER_LINE = 12;

export class TextPane {
  #element;
  #text = "";
  #highlightKey;
  /** The [start, end] of each word or symbol, while a keyboard selection is in progress. */
  #words = [];
  #anchorIndex = 0;
  #focusIndex = 0;

  constructor(element) {
    this.#element = element;
  }

  setText(text) {
    this.#text = text;
    this.#highlightKey = undefined;
    this.#element.scrollTop = 0;
  }

  /** Highlights `ranges`, which may overlap, and scrolls to `activeRange` if there is one. */
  setHighlights(ranges, activeRange) {
    // Rendering discards the selection.
    const key = JSON.stringify([ranges, activeRange]);
    if (key === this.#highlightKey) return;
    this.#highlightKey = key;
    const offsets = [...new Set([0, this.#text.length, ...ranges.flat()])].sort((left, right) => left - right);
    const nodes = offsets.slice(1).map((end, index) => {
      const start = offsets[index];
      const covers = (range) => range[0] <= start && end <= range[1];
      const part = this.#text.slice(start, end);
      if (!ranges.some(covers)) return part;
      const mark = document.createElement("mark");
      mark.textContent = part;
      mark.classList.toggle("active", Boolean(activeRange) && covers(activeRange));
      return mark;
    });
    this.#element.replaceChildren(...nodes);
    const mark = this.#element.querySelector(".active");
    if (mark) this.#scrollTo(mark);
  }

  /** The selected part of the text, or "" if the selection is elsewhere. */
  getSelectedText() {
    const selection = getSelection();
    if (!selection.rangeCount || !this.#element.contains(selection.anchorNode)) return "";
    const range = selection.getRangeAt(0).cloneRange();
    if (!this.#element.contains(range.startContainer)) range.setStart(this.#element, 0);
    if (!this.#element.contains(range.endContainer)) range.setEnd(this.#element, this.#element.childNodes.length);
    return range.toString().trim();
  }

  /** Starts a keyboard selection at the word that contains `offset`. */
  startSelection(offset) {
    const segments = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(this.#text)];
    this.#words = segments.filter((it) => it.segment.trim()).map((it) => [it.index, it.index + it.segment.length]);
    this.#element.focus();
    this.#selectWord(this.#words.findIndex(([, end]) => end > offset), false);
  }

  /** Moves or extends the selection, and returns whether `event` was a key that does so. */
  moveSelection(event) {
    const findIndex = {
      ArrowLeft: () => this.#focusIndex - 1,
      ArrowRight: () => this.#focusIndex + 1,
      ArrowUp: () => this.#findLineStart(-1),
      ArrowDown: () => this.#findLineStart(1),
      Home: () => 0,
      End: () => this.#words.length - 1,
    }[event.key];
    if (findIndex) this.#selectWord(findIndex(), event.shiftKey);
    return Boolean(findIndex);
  }

  #findLineStart(step) {
    const words = this.#words;
    const isLineStart = (index) => this.#text.slice(words[index - 1][1], words[index][0]).includes("\n");
    let index = this.#focusIndex + step;
    const isInRange = () => index > 0 && index < words.length && Math.abs(index - this.#focusIndex) < MAX_WORDS_PER_LINE;
    while (isInRange() && !isLineStart(index)) index += step;
    return index;
  }

  #selectWord(index, isExtending) {
    this.#focusIndex = Math.max(0, Math.min(index, this.#words.length - 1));
    if (!isExtending) this.#anchorIndex = this.#focusIndex;
    const offsets = [...this.#words[this.#anchorIndex], ...this.#words[this.#focusIndex]];
    getSelection().setBaseAndExtent(...this.#locateOffset(Math.min(...offsets)), ...this.#locateOffset(Math.max(...offsets)));
    const word = new Range();
    word.setStart(...this.#locateOffset(offsets[2]));
    word.setEnd(...this.#locateOffset(offsets[3]));
    this.#scrollTo(word);
  }

  /** The text node that contains `offset`, and the offset in that node. */
  #locateOffset(offset) {
    const walker = document.createTreeWalker(this.#element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && offset > walker.currentNode.length) offset -= walker.currentNode.length;
    return [walker.currentNode, offset];
  }

  /** Scrolls only the pane, so that the focused field stays visible. */
  #scrollTo(target) {
    const [inner, outer] = [target, this.#element].map((it) => it.getBoundingClientRect());
    if (inner.top < outer.top || inner.bottom > outer.bottom) {
      this.#element.scrollTop += inner.top - outer.top - outer.height / 3;
    }
  }
}
