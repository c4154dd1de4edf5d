// The pages work without this script. It adds the live feed, cards that open, chart values and a few keys.
"use strict";
const root = document.documentElement;
const byId = (id) => document.getElementById(id);

// remember keeps a choice for a year, in a cookie that the server reads.
function remember(name, value) {
  document.cookie = `toolspan_${name}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=lax`;
}

// Times are rendered on the server, in the zone that this cookie names.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (!document.cookie.includes(`toolspan_zone=${encodeURIComponent(zone)}`)) {
  remember("zone", zone);
  const renderedElsewhere = Number(root.dataset.offset) !== -60 * new Date().getTimezoneOffset();
  // A browser that refuses cookies would reload for ever.
  if (renderedElsewhere && document.cookie.includes("toolspan_zone=")) location.reload();
}

byId("theme").addEventListener("click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  remember("theme", root.dataset.theme);
});

// checkSession leaves a page whose session has ended, so that nothing stays on show. A server that is away ends nothing.
async function checkSession() {
  const response = await fetch("/session", { redirect: "manual" }).catch(() => null);
  // A proxy that signs people in may answer with a redirect to its own page.
  const ended = [401, 403].includes(response?.status) || response?.type === "opaqueredirect";
  if (ended || response?.ok) root.hidden = ended;
  if (ended) location.replace(`/signedout?${new URLSearchParams({ back: location.pathname + location.search })}`);
}
function checkSessionIfSeen() {
  if (!document.hidden) checkSession();
}
setInterval(checkSessionIfSeen, 5000);
document.addEventListener("visibilitychange", checkSessionIfSeen);
// A browser may keep a page whole for its Back button. It stays hidden until the session is checked.
addEventListener("pagehide", ({ persisted }) => {
  if (persisted) root.hidden = true;
});
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) checkSession();
});

// A filter that is not set stays out of the address.
for (const form of document.querySelectorAll("form:not([method])")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) {
      if (!value) formData.delete(name);
    }
  });
  form.addEventListener("change", ({ target }) => {
    if (target.matches("select")) form.requestSubmit();
  });
}

function showTip({ target }) {
  const column = target.closest?.(".plot a");
  const tip = byId("tip");
  tip.hidden = !column;
  if (!column) return;
  tip.textContent = column.getAttribute("aria-label");
  const box = column.getBoundingClientRect();
  const gap = 8;
  const fitsOnTheRight = box.right + tip.offsetWidth + 2 * gap < innerWidth;
  tip.style.left = `${fitsOnTheRight ? box.right + gap : Math.max(box.left - tip.offsetWidth - gap, 0)}px`;
  tip.style.top = `${Math.max(box.top, 0)}px`;
}
addEventListener("pointerover", showTip);
addEventListener("focusin", showTip);

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Enter" && (event.ctrlKey || event.metaKey)) target.form?.requestSubmit();
  if (target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = [...document.querySelectorAll("a.row, .card > summary")];
  const next = {
    "/": document.querySelector("input[type=search]"),
    j: rows[rows.indexOf(target) + 1],
    k: rows[rows.indexOf(target) - 1],
    ArrowRight: target.matches(".plot a") && target.nextElementSibling,
    ArrowLeft: target.matches(".plot a") && target.previousElementSibling,
  }[key];
  if (next) {
    event.preventDefault();
    next.focus();
  }
});

// A page that stays open learns that a delivery is stuck, or moves again. An unchanged notice is not read out twice.
let shownStalls;
setInterval(async () => {
  const response = document.hidden ? null : await fetch("/stalls", { redirect: "manual" }).catch(() => null);
  // While ClickHouse is away, toolspan answers in plain text. A proxy's own error page is not shown.
  const away = response?.status === 502 && response.headers.get("Content-Type")?.startsWith("text/plain");
  if (!response?.ok && !away) return;
  const answer = await response.text();
  if (answer === shownStalls) return;
  shownStalls = answer;
  if (away) byId("stalls").replaceChildren(Object.assign(document.createElement("p"), { className: "panel padded alert bad", textContent: answer }));
  else byId("stalls").innerHTML = answer;
}, 10000);

// The server renders and escapes every fragment that is put in place here.
addEventListener("toggle", async ({ target: card }) => {
  if (!card.open || !card.dataset.body) return;
  const body = card.querySelector(".body");
  const response = await fetch(card.dataset.body).catch(() => null);
  if (response?.ok) body.innerHTML = await response.text();
  else body.textContent = "This could not be loaded.";
}, true);

function followLive(feed) {
  const held = byId("held");
  const waiting = {};
  // Nothing moves while someone points at it, has it focused or selected, has a card open, or has scrolled into it.
  const inUse = (part) =>
    part.matches(":hover, :has(:focus-visible), :has(details[open])") ||
    (!getSelection().isCollapsed && part.contains(getSelection().anchorNode)) ||
    part.getBoundingClientRect().top < 0;

  function apply(force) {
    for (const [id, html] of Object.entries(waiting)) {
      if (inUse(byId(id)) && !force) continue;
      byId(id).innerHTML = html;
      delete waiting[id];
    }
    const fresh = [...(waiting.feed ?? "").matchAll(/ id="(card-\w+)"/g)].filter(([, id]) => !byId(id)).length;
    held.hidden = !fresh;
    held.textContent = `Show ${fresh} new`;
  }
  held.addEventListener("click", () => apply(true));
  setInterval(apply, 500);

  (function connect() {
    const source = new EventSource("/live");
    const say = (text, tone) => Object.assign(byId("connection"), { textContent: text, className: `tag ${tone}` });
    source.onopen = () => say("live", "good");
    source.onerror = () => {
      say("reconnecting", "warn");
      source.close();
      checkSession();
      setTimeout(connect, 1000);
    };
    for (const id of [feed.id, "figures"]) {
      source.addEventListener(id, ({ data }) => {
        waiting[id] = JSON.parse(data);
        apply();
      });
    }
    // A browser allows few connections to one host, and a hidden tab needs none.
    document.onvisibilitychange = () => {
      source.close();
      if (!document.hidden) connect();
    };
  })();
}
if (byId("feed")) followLive(byId("feed"));
