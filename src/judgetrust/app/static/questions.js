// The questions' pane. One question is active: the answer keys are about that one.

class Questions {
  constructor(root, { onAnswer, onDone }) {
    this.list = root.querySelector(".questions");
    this.template = root.querySelector("template").content.firstElementChild;
    this.onAnswer = onAnswer;
    this.onDone = onDone;
    this.items = [];
    // Notes that were typed and have no answer to be saved with yet.
    this.drafts = new Map();
  }

  // A new result starts at its first open question.
  show(ticket, questions) {
    this.items = questions.map((question, place) => this.build(`${ticket} ${place}`, question, place));
    this.list.replaceChildren(...this.items.map((item) => item.element));
    this.list.classList.toggle("several", questions.length > 1);
    this.sync(questions);
    this.activate(Math.max(0, this.firstOpen()), { scroll: false });
  }

  // What the server has stored takes the place of what was pressed.
  sync(questions) {
    questions.forEach((question, place) => {
      const { element, note, key } = this.items[place];
      element.querySelector(".wording").textContent = question.question;
      element.ariaLabel = question.question;
      for (const [part, text] of [[".yes-when", question.yesWhen], [".no-when", question.noWhen]]) {
        element.querySelector(part).hidden = !text;
        element.querySelector(`${part} span`).textContent = text;
      }
      if (question.answer && this.drafts.get(key) === question.note) this.drafts.delete(key);
      const text = this.drafts.get(key) ?? question.note;
      if (note.value !== text) note.value = text;
      this.mark(place, question.answer, "saved");
    });
  }

  build(key, question, place) {
    const element = this.template.cloneNode(true);
    const note = element.querySelector(".note");
    const item = { key, element, note, answer: null };
    element.dataset.name = question.name;
    element.querySelector(".number").textContent = place + 1;
    element.querySelector(".requirement").textContent = question.requirement;
    element.querySelector(".asks").onclick = () => this.activate(place);
    for (const button of element.querySelectorAll("[data-answer]")) {
      button.onclick = () => this.onAnswer(place, button.dataset.answer);
    }
    note.oninput = () => this.drafts.set(key, note.value);
    note.onchange = () => item.answer && this.onAnswer(place, item.answer, { noteOnly: true });
    note.onkeydown = (event) => {
      if (["Enter", "Escape"].includes(event.key) && !event.isComposing) this.onDone();
    };
    return item;
  }

  mark(place, answer, state) {
    const item = this.items[place];
    item.answer = answer;
    item.element.dataset.state = answer ? state : "open";
    for (const button of item.element.querySelectorAll("[data-answer]")) {
      button.ariaPressed = button.dataset.answer === answer;
    }
  }

  firstOpen(after = -1) {
    const open = this.items.flatMap((item, place) => (item.answer ? [] : [place]));
    return open.find((place) => place > after) ?? open[0] ?? -1;
  }

  activate(place, { scroll = true } = {}) {
    if (!this.items[place]) return;
    this.active = place;
    this.items.forEach((item, each) => item.element.classList.toggle("active", each === place));
    if (scroll) this.items[place].element.scrollIntoView({ block: "nearest" });
  }
}
