// The table of weights. It sends what is typed, and shows what Python sends back, always as text.

const THUMB = 16

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties))
}

export function render({ model, el }) {
  const scroller = add(el, "div", { className: "scroller" })
  const flag = add(el, "div", { className: "flag", role: "alert" })
  const footer = add(el, "label", { className: "footer" })
  const caption = add(footer, "span")
  const slider = add(footer, "input", { type: "range" })
  let inputs = new Map()
  let layout = ""
  let picked = null
  let timer = null
  let digits = 0

  function pick(input) {
    inputs.get(picked)?.classList.remove("picked")
    picked = input?.dataset.key ?? null
    input?.classList.add("picked")
    caption.textContent = input ? input.ariaLabel : "Pick a cell; drag, or use ↑ ↓"
    const value = Number(input?.dataset.value ?? 0)
    const unit = 10 ** Math.max(0, Math.floor(Math.log10(Math.abs(value) / 5 || 1)))
    const reach = Math.max(5, Math.ceil((2 * Math.abs(value)) / unit)) * unit
    Object.assign(slider, { min: -reach, max: reach, step: unit / 100, value, disabled: !input })
  }

  function onKey(event) {
    const input = event.target
    const key = input.dataset.key
    const sign = { ArrowUp: "", ArrowDown: "-" }[event.key]
    if (sign !== undefined) {
      event.preventDefault()
      if (input.dataset.typing) input.dispatchEvent(new Event("change"))
      model.send_msg({ key, step: sign + (event.shiftKey ? "1" : "0.1") })
    } else if (event.key === "Escape") {
      delete input.dataset.typing
      model.send_msg({ key, step: "0" })
      update()
    }
  }

  function addCell(row, { key, label }) {
    const input = add(add(row, "td"), "input", { type: "text", ariaLabel: label, spellcheck: false })
    input.dataset.key = key
    input.onfocus = () => {
      pick(input)
      input.select()
    }
    input.oninput = () => (input.dataset.typing = "yes")
    input.onchange = () => {
      if (input.dataset.typing) model.send_msg({ key, text: input.value })
      delete input.dataset.typing
    }
    input.onblur = input.onchange
    input.onkeydown = onKey
    inputs.set(key, input)
  }

  function build({ columns, rows }) {
    inputs = new Map()
    digits = 5
    scroller.replaceChildren()
    const table = add(scroller, "table")
    const head = add(add(table, "thead"), "tr")
    for (const name of ["", ...columns]) add(head, "th", { textContent: name })
    const body = add(table, "tbody")
    for (const { name, first, cells } of rows) {
      const row = add(body, "tr", { className: first ? "first" : "" })
      add(row, "th", { textContent: name })
      for (const cell of cells) cell ? addCell(row, cell) : add(row, "td")
    }
    pick(null)
  }

  function update() {
    const table = JSON.parse(model.table)
    const cells = table.rows.flatMap((row) => row.cells).filter(Boolean)
    const keys = JSON.stringify([table.columns, cells.map((cell) => cell.key)])
    if (keys !== layout) build(table)
    layout = keys
    for (const cell of cells) {
      const input = inputs.get(cell.key)
      if (!input.dataset.typing && input.value !== cell.text) input.value = cell.text
      Object.assign(input, { title: cell.title, disabled: cell.off, ariaInvalid: cell.wrong })
      input.dataset.value = cell.value
      if (!cell.wrong) digits = Math.max(digits, cell.text.length)
    }
    scroller.style.setProperty("--digits", digits)
    flag.textContent = table.flag
    const input = inputs.get(picked)
    if (!slider.matches(":focus")) pick(input?.disabled ? null : input)
  }

  slider.oninput = () => {
    timer ??= setTimeout(() => {
      timer = null
      if (picked) model.send_msg({ key: picked, text: slider.value })
    }, 60)
  }
  // The browser drops its own drag when a redraw lays the page out again.
  slider.onpointerdown = (down) => {
    if (slider.disabled) return
    const drag = new AbortController()
    const follow = ({ clientX }) => {
      const { left, width } = slider.getBoundingClientRect()
      slider.value = slider.max * ((2 * (clientX - left - THUMB / 2)) / (width - THUMB) - 1)
      slider.oninput()
    }
    down.preventDefault()
    slider.focus()
    follow(down)
    window.addEventListener("pointermove", follow, { signal: drag.signal })
    for (const end of ["pointerup", "pointercancel"]) {
      window.addEventListener(end, () => drag.abort(), { signal: drag.signal })
    }
  }
  model.on("table", update)
  model.on("after_render", () => model.send_msg({ shown: true }))
  update()
}
