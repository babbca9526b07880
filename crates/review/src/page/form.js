// Renders a tree of `FormField`s, and writes each edit back to it. Users' text is only ever set as text.

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export class Form {
  root;
  /** The field that a selection fills, as a value of `#views`. */
  activeView;
  #container;
  #listeners;
  /** The elements of each field, by its address. */
  #views = new Map();

  /** `listeners` has the functions `onEdit` and `onFocus`. */
  constructor(container, listeners) {
    this.#container = container;
    this.#listeners = listeners;
  }

  render(root) {
    this.root = root;
    this.activeView = undefined;
    this.#views.clear();
    this.#container.replaceChildren(this.#renderField([root], "", root.kind === "object" ? "" : "value"));
  }

  /** `lineage` holds the fields from the root to the one that is rendered. */
  #renderField(lineage, address, label, ...buttons) {
    const field = lineage.at(-1);
    const view = {
      lineage,
      address,
      confidence: createElement("span", { className: "quiet confidence" }),
      preview: createElement("p", { className: "quiet" }),
      errors: createElement("p", { className: "note" }),
    };
    this.#views.set(address, view);
    const typeName = field.choices.length ? "choice" : field.type_name || field.kind;
    const type = createElement("span", { className: "quiet" }, typeName + (field.is_optional ? ", optional" : ""));
    const heading = createElement("div", { className: "heading", hidden: !label }, createElement("b", {}, label), type, view.confidence, ...buttons);
    const description = createElement("p", { className: "quiet" }, (label && field.description) || "");
    const body = field.kind === "text" ? [this.#renderInput(view, label)] : this.#renderChildren(view);
    return createElement("div", { className: "field" }, heading, description, ...body, view.preview, view.errors);
  }

  #renderInput(view, label) {
    const field = view.lineage.at(-1);
    const choices = [...new Set(["", ...field.choices, field.text])];
    view.input = field.choices.length
      ? createElement("select", {}, ...choices.map((choice) => new Option(choice, choice)))
      : createElement("textarea", { rows: 1, spellcheck: false, dir: "auto" });
    Object.assign(view.input, { value: field.text, ariaLabel: label });
    view.input.addEventListener("input", () => this.#setText(view, view.input.value, false));
    view.input.addEventListener("focus", () => {
      this.activeView?.input.classList.remove("active");
      this.activeView = view;
      view.input.classList.add("active");
      view.input.select?.();
      this.#listeners.onFocus();
    });
    return view.input;
  }

  #renderChildren(view) {
    const field = view.lineage.at(-1);
    const createButton = (label, editItems) => {
      const onclick = () => {
        const address = editItems();
        this.#markEdited(view);
        this.render(this.root);
        const added = [...this.#views.values()].find((it) => it.input && `${it.address}/`.startsWith(`${address}/`));
        (added?.input ?? this.#views.get(view.address).addButton).focus();
        this.#listeners.onEdit();
      };
      return createElement("button", { onclick }, label);
    };
    const children = field.children.map((child, index) => {
      const [lineage, address] = [[...view.lineage, child], `${view.address}/${index}`];
      if (field.kind === "object") return this.#renderField(lineage, address, child.name);
      const removeItem = () => void field.children.splice(index, 1);
      return this.#renderField(lineage, address, `Item ${index + 1}`, createButton("Remove", removeItem));
    });
    const list = createElement("div", { className: "children" }, ...children);
    if (field.kind === "object") return [list];
    view.addButton = createButton("Add item", () => `${view.address}/${field.children.push(structuredClone(field.template)) - 1}`);
    return [list, view.addButton];
  }

  #markEdited(view) {
    for (const field of view.lineage) field.is_edited = true;
  }

  #setText(view, text, isSelected) {
    Object.assign(view.lineage.at(-1), { text, is_selected: isSelected });
    this.#markEdited(view);
    this.#listeners.onEdit();
  }

  /** Fills the active field with `text`, unless that is empty or not one of its choices, and focuses it. */
  applySelection(text) {
    const view = this.activeView;
    if (!view) return;
    const { choices } = view.lineage.at(-1);
    const value = choices.length ? choices.find((it) => it.toLowerCase() === text.toLowerCase()) : text;
    if (value) {
      view.input.value = value;
      this.#setText(view, value, true);
    }
    view.input.focus();
  }

  /** `fields` is by address. A field that is blank and not edited shows its error only if `isSubmitted`. */
  showFeedback(fields, isSubmitted) {
    const confidences = Object.entries(fields).map(([address, it]) => (this.#views.get(address)?.input && it.confidence) ?? Infinity);
    const minConfidence = confidences.reduce((left, right) => Math.min(left, right), Infinity);
    for (const [address, view] of this.#views) {
      const field = view.lineage.at(-1);
      const { errors = [], value, confidence } = fields[address] ?? {};
      const showsErrors = errors.length > 0 && Boolean(isSubmitted || field.is_edited || field.text);
      view.errors.textContent = showsErrors ? errors.join("\n") : "";
      view.preview.textContent = value && field.is_edited && value !== field.text.trim() ? `Will be saved as ${value}` : "";
      view.confidence.textContent = confidence == null ? "" : `confidence ${confidence.toFixed(2)}`;
      view.confidence.classList.toggle("lowest", confidence === minConfidence);
      if (view.input) view.input.ariaInvalid = String(showsErrors);
    }
  }

  /** Focuses the first invalid field, or else the one with the lowest confidence, or else the first. */
  focusPriorityField() {
    const views = [...this.#views.values()].filter((it) => it.input);
    const view = views.find((it) => it.errors.textContent) ?? views.find((it) => it.confidence.matches(".lowest")) ?? views[0];
    if (view) view.input.focus();
    else document.activeElement.blur();
  }
}
