// The result's pane: scrolling, folding, and finding words and quotes in it.

const MOST_MATCHES = 2000;
const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

class Reader {
  constructor(root) {
    this.pane = root.querySelector(".reader");
    this.jumps = root.querySelector(".jumps");
    this.box = root.querySelector(".search");
    this.count = root.querySelector(".matches");
    this.unfolder = root.querySelector(".unfold");
    this.unfolder.onclick = () => this.unfold();
    this.box.oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.search(), 120);
    };
    this.box.onkeydown = (event) => {
      if (event.key === "Escape") this.focus();
      if (event.key !== "Enter" || event.isComposing) return;
      if (this.searched === this.box.value) this.step(event.shiftKey ? -1 : 1);
      else this.search();
    };
  }

  // The markup comes from the server, which has escaped all text in it.
  show(html) {
    this.pane.innerHTML = html;
    this.pane.scrollTop = 0;
    this.index = null;
    this.box.value = "";
    this.search();
    const parts = [...this.pane.querySelectorAll("section")];
    this.jumps.replaceChildren(...parts.map((part) => {
      const button = document.createElement("button");
      button.textContent = part.dataset.title;
      button.onclick = () => this.scrollTo(part, 8);
      return button;
    }));
    this.unfolder.hidden = !this.pane.querySelector("details");
    this.unfolder.firstChild.data = "Unfold all ";
  }

  focus() {
    this.pane.focus({ preventScroll: true });
  }

  unfold() {
    const open = Boolean(this.pane.querySelector("details:not([open])"));
    for (const fold of this.pane.querySelectorAll("details")) fold.open = open;
    this.unfolder.firstChild.data = open ? "Fold all " : "Unfold all ";
  }

  search() {
    clearTimeout(this.typing);
    this.searched = this.box.value;
    const words = this.box.value.trim().split(/\s+/).filter(Boolean);
    this.found = words.length ? this.find(words.map(escaped).join("\\s*"), MOST_MATCHES) : [];
    this.at = -1;
    highlight("match", this.found);
    highlight("current", []);
    this.count.textContent = words.length ? "none" : "";
    this.step(1);
  }

  step(by) {
    const total = this.found.length;
    if (!total) return;
    this.at = (this.at + by + total) % total;
    this.count.textContent = `${this.at + 1} of ${total}${total === MOST_MATCHES ? "+" : ""}`;
    this.reveal(this.found[this.at]);
  }

  // By its letters and digits alone, since Markdown's marks are not on the page.
  findQuote(quote) {
    const unnumbered = quote.replace(/^\s*\d+[.)]\s/gm, "");
    const words = unnumbered.match(/[\p{L}\p{N}]+/gu)?.slice(0, 200);
    return this.find(words ? words.join("[^\\p{L}\\p{N}]*") : escaped(quote), 1)[0];
  }

  reveal(range) {
    for (const end of [range.startContainer, range.endContainer]) {
      const fold = end.parentElement.closest("details");
      if (fold) fold.open = true;
      // Laid out now, or the pane would not yet be long enough to scroll there.
      end.parentElement.closest(".turn")?.style.setProperty("content-visibility", "visible");
    }
    highlight("current", [range]);
    this.scrollTo(range, this.pane.clientHeight / 3);
  }

  scrollTo(target, margin) {
    const move = () => {
      const offset = target.getBoundingClientRect().top - this.pane.getBoundingClientRect().top;
      this.pane.scrollTop += offset - margin;
    };
    move();
    // Again, once the turns that came into view have their real heights.
    requestAnimationFrame(() => requestAnimationFrame(move));
  }

  find(pattern, most) {
    this.index ??= indexText(this.pane);
    const ranges = [];
    for (const match of this.index.text.matchAll(new RegExp(pattern, "giu"))) {
      if (!match[0]) break;
      const range = new Range();
      range.setStart(...this.index.locate(match.index));
      const [node, offset] = this.index.locate(match.index + match[0].length - 1);
      range.setEnd(node, offset + 1);
      if (ranges.push(range) === most) break;
    }
    return ranges;
  }
}

// All of the text as one string, so that a match can run across elements.
function indexText(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  const starts = [];
  let text = "";
  while (walker.nextNode()) {
    nodes.push(walker.currentNode);
    starts.push(text.length);
    text += walker.currentNode.data;
  }
  const locate = (position) => {
    let [low, high] = [0, nodes.length - 1];
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (starts[middle] <= position) low = middle;
      else high = middle - 1;
    }
    return [nodes[low], position - starts[low]];
  };
  return { text, locate };
}

function highlight(name, ranges) {
  const marks = new Highlight(...ranges);
  marks.priority = name === "current" ? 1 : 0;
  CSS.highlights.set(`judgetrust-${name}`, marks);
}
