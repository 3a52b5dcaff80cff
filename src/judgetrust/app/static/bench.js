// Keys and clicks become numbered actions, each naming the result that was on screen.

// Nobody reads a result this fast: such a key was meant for the one before.
const SETTLE_MS = 300;
const STRAY_MS = 800;
const UNCONFIRMED_MS = 3000;
const ANSWER_KEYS = { y: "yes", n: "no", u: "unsure" };
const MOVE_KEYS = { arrowleft: "back", arrowright: "next", z: "undo" };

class Bench {
  constructor(root) {
    this.root = root;
    this.reader = new Reader(root);
    this.questions = new Questions(root, {
      onAnswer: (...given) => this.answer(...given),
      onDone: () => this.reader.focus(),
    });
    this.pending = [];
    this.ticket = null;
    this.pause = this.part(".paused");
    this.pause.onclick = () => this.resume();
    this.part(".go-on").onclick = () => this.move("go on");
    for (const button of root.querySelectorAll("[data-move]")) {
      button.onclick = () => this.move(button.dataset.move);
    }
    // A clicked button must not keep the focus, or Space would press it again.
    root.addEventListener("click", (event) => {
      if (event.detail && event.target.closest("button, summary")) this.reader.focus();
    });
    this.listening = new AbortController();
    const options = { signal: this.listening.signal };
    document.addEventListener("keydown", (event) => this.press(event), options);
    window.addEventListener("resize", () => this.fit(), options);
    window.addEventListener("beforeunload", (event) => {
      if (this.pending.length) event.preventDefault();
    }, options);
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  fit() {
    const scrolled = this.root.getRootNode().host.closest("section")?.scrollTop ?? 0;
    const top = this.root.getBoundingClientRect().top + scrolled;
    this.root.style.height = `${Math.max(420, window.innerHeight - top - 12)}px`;
    // Every question keeps its guidance if there is room, and otherwise the active one does.
    const side = this.part(".side");
    const from = side.scrollTop;
    side.classList.remove("crowded");
    side.classList.toggle("crowded", side.scrollHeight > side.clientHeight);
    side.scrollTop = from;
  }

  update(data, send) {
    this.send = send;
    const lost = data.exchange !== this.exchange && this.pending.some((a) => a.kind === "answer");
    if (data.exchange !== this.exchange) {
      [this.exchange, this.pending, this.number] = [data.exchange, [], data.confirmed];
    }
    const before = this.pending.length;
    this.pending = this.pending.filter((action) => action.number > data.confirmed);
    const isNew = data.ticket !== this.ticket;
    if (isNew && data.ticket && data.result === undefined) return this.post();
    if (isNew) this.open(data);
    this.frame(data, isNew);
    if (this.pending.length) return;
    clearInterval(this.overdue);
    this.questions.sync(data.questions);
    if (before && data.undone !== null) this.questions.activate(data.undone);
    if (lost || (before && data.notice.tone === "bad")) {
      this.questions.activate(this.questions.firstOpen());
      this.pauseKeys();
    }
    if (before) this.notify(data.notice.text, data.notice.tone);
    if (lost) this.notify("The app restarted before it confirmed your last answer. Check it.", "bad");
    this.leaving = false;
    this.showState();
  }

  open(data) {
    const isFirst = this.ticket === null;
    this.ticket = data.ticket;
    this.root.dataset.ticket = data.ticket;
    this.reader.show(data.result ?? "");
    this.questions.show(data.ticket, data.questions);
    this.part(".side").scrollTop = 0;
    if (this.missedKey) this.pauseKeys();
    this.settling = !isFirst;
    clearTimeout(this.settler);
    this.settler = setTimeout(() => {
      this.settling = false;
      this.showState();
    }, SETTLE_MS);
    for (const part of [".reader", ".tools"]) this.part(part).hidden = !data.ticket;
    this.part(".ending").hidden = Boolean(data.ticket);
    this.reader.focus();
  }

  // Each piece of markup here comes from the server, which has escaped all text in it.
  frame(data, isNew) {
    this.part(".title").textContent = data.title;
    this.part(".subtitle").textContent = data.subtitle;
    this.part(".bar").hidden = data.progress === null;
    this.part(".bar div").style.width = `${100 * data.progress}%`;
    Object.assign(this.part(".pair-hint"), { textContent: data.hint, hidden: !data.hint });
    this.root.classList.toggle("mirrored", data.mirrored);
    this.part(".footer").innerHTML = data.footer;
    this.part(".ending .judgetrust").innerHTML = data.ending;
    this.part(".go-on").hidden = !data.canGoOn;
    const findings = JSON.stringify(data.findings);
    if (isNew || findings !== this.findings) this.showFindings(data.findings);
    this.findings = findings;
    this.fit();
  }

  showFindings(findings) {
    const quoted = [];
    this.part(".findings").replaceChildren(...findings.map(({ html, quotes }) => {
      const finding = document.createElement("div");
      finding.className = "finding judgetrust";
      finding.innerHTML = html;
      for (const quote of quotes) {
        const range = this.reader.findQuote(quote);
        const button = finding.appendChild(document.createElement("button"));
        button.className = "quote";
        button.textContent = quote;
        button.disabled = !range;
        button.dataset.hint = range ? "Show in the result" : "Not found in the result";
        button.onclick = () => this.reader.reveal(range);
        if (range) quoted.push(range);
      }
      return finding;
    }));
    highlight("quote", quoted);
    this.part(".findings").scrollTop = 0;
    this.root.classList.toggle("with-findings", findings.length > 0);
  }

  press(event) {
    if (!this.root.isConnected) return this.listening.abort();
    const target = event.composedPath()[0];
    if (isTyping(target) || event.altKey || event.isComposing) return;
    const key = event.key.toLowerCase();
    if ((event.ctrlKey || event.metaKey) && (key !== "z" || event.shiftKey)) return;
    const act = this.actionFor(key);
    if (this.isStrayLetter(key, act, event.timeStamp)) {
      return this.ignore("To write a note, press T first. Those keys were ignored.");
    }
    if (!act) return;
    event.preventDefault();
    if (!event.repeat) act();
  }

  // Words typed outside the note's box are full of Y, N and U.
  isStrayLetter(key, act, time) {
    if (!/^\p{L}$/u.test(key)) return false;
    const isStray = !act || (key === "t" && this.leaving) || time < this.strayUntil;
    if (isStray) this.strayUntil = time + STRAY_MS;
    return isStray;
  }

  actionFor(key) {
    const { questions, reader } = this;
    if (key in ANSWER_KEYS) {
      return () => this.pause.hidden && this.answer(questions.active, ANSWER_KEYS[key]);
    }
    if (key === "enter" && !this.pause.hidden) return () => this.resume();
    if (key in MOVE_KEYS) return () => this.move(MOVE_KEYS[key]);
    if (/^[1-9]$/.test(key)) return () => questions.activate(Number(key) - 1);
    if (key === "t") return () => questions.items[questions.active]?.note.focus();
    if (key === "f") return () => reader.unfold();
    if (key === "/") return () => reader.box.select();
    return null;
  }

  answer(place, answer, { noteOnly = false } = {}) {
    const { questions } = this;
    if (!questions.items[place]) return;
    if (!noteOnly && !this.leaving) questions.activate(place, { scroll: false });
    if (!noteOnly && (this.leaving || this.settling)) {
      return this.ignore("That key came too soon after the last result, so it was ignored.");
    }
    if (!noteOnly) this.resume();
    const wasOpen = !questions.items[place].answer;
    const note = questions.items[place].note.value;
    questions.mark(place, answer, "saving");
    const next = questions.firstOpen(place);
    // Answers that are being corrected run down the list too, as first ones do.
    if (!noteOnly) questions.activate(next >= 0 ? next : place + Number(!wasOpen));
    if (wasOpen && next < 0) this.leaving = true;
    this.queue({ kind: "answer", ticket: this.ticket, question: place, answer, note });
  }

  ignore(why) {
    this.notify(why, "warn");
    // The next result may have more questions than this one.
    this.missedKey = true;
    this.pauseKeys();
  }

  // With one answer of a row missing, each key after it would land a question too early.
  pauseKeys() {
    this.pause.hidden = this.questions.items.length < 2;
  }

  resume() {
    this.pause.hidden = true;
    this.missedKey = false;
    this.strayUntil = 0;
  }

  move(kind) {
    this.leaving = true;
    this.queue({ kind });
  }

  queue(action) {
    this.pending.push({ number: ++this.number, ...action });
    this.notify("Saving…", "quiet");
    this.showState();
    this.post();
    clearInterval(this.overdue);
    // Streamlit does not send again by itself when a lost connection comes back.
    this.overdue = setInterval(() => {
      if (!this.root.isConnected) return clearInterval(this.overdue);
      this.notify("Not saved yet: the app is not answering. Is it still running?", "bad");
      this.post();
    }, UNCONFIRMED_MS);
  }

  post() {
    const outbox = { exchange: this.exchange, actions: this.pending, showing: this.ticket ?? "" };
    this.send("outbox", { ...outbox, at: Date.now() });
  }

  notify(text, tone) {
    Object.assign(this.part(".notice"), { textContent: text, className: `notice ${tone}` });
  }

  showState() {
    const waiting = this.leaving || this.settling;
    this.root.dataset.state = waiting ? "waiting" : this.pending.length ? "saving" : "ready";
    for (const button of this.root.querySelectorAll("[data-answer]")) button.disabled = waiting;
  }
}

function isTyping(element) {
  return Boolean(element?.closest?.("input:not([type=checkbox], [type=radio]), textarea, select, [role=dialog], [role=listbox], [role=menu]"));
}

export default function ({ parentElement, data, setStateValue }) {
  const root = parentElement.querySelector(".bench");
  root.bench ??= new Bench(root);
  root.bench.update(data, setStateValue);
}
