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

// The server renders and escapes every fragment that is put in place from here on.
const parse = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content;

// A page that stays open learns that a delivery is stuck, or moves again. An unchanged notice is not read out twice.
let shownStalls;
function showStalls(answer, isText) {
  if (answer === shownStalls) return;
  shownStalls = answer;
  const notice = Object.assign(document.createElement("p"), { className: "panel padded alert bad", textContent: answer });
  byId("stalls").replaceChildren(isText ? notice : parse(answer));
}
// A live stream brings that notice by itself.
let isLive = false;
setInterval(async () => {
  const response = document.hidden || isLive ? null : await fetch("/stalls", { redirect: "manual" }).catch(() => null);
  // While ClickHouse is away, toolspan answers in plain text. A proxy's own error page is not shown.
  const away = response?.status === 502 && response.headers.get("Content-Type")?.startsWith("text/plain");
  if (response?.ok || away) showStalls(await response.text(), away);
}, 10000);

// In these, a change of children moves all that follows.
const lists = "#figures, .tiles, tbody, #feed, .group";
const keyOf = (node) => [node.nodeName, node.id, node.dataset?.key, node.nodeName === "TR" ? node.querySelector(".row")?.getAttribute("href") : ""].join();
const holdsOpenCard = (node) => node.matches?.(".card[open], :has(.card[open])");

// patchChildren makes a node's children like those of a fresh one, and keeps each that it can, with its focus and selection.
// It holds back what would move one of the nodes in use, and returns whether it has held anything back.
function patchChildren(old, fresh, inUse) {
  const isList = old.matches(lists);
  const childrenOf = (node) => [...(isList ? node.children : node.childNodes)];
  const shown = childrenOf(old);
  const spare = [...shown];
  let held = false;
  const wanted = childrenOf(fresh).map((child) => {
    const at = spare.findIndex((node) => keyOf(node) === keyOf(child));
    if (at < 0) return child;
    const [kept] = spare.splice(at, 1);
    held = patch(kept, child, inUse) || held;
    return kept;
  });
  // An open card stays until it is closed, however old it is.
  wanted.push(...spare.filter(holdsOpenCard));
  if (isList) spare.forEach((node) => node.classList.add("gone"));
  if (wanted.length === shown.length && wanted.every((node, i) => node === shown[i])) return held;

  const firstMoved = shown.find((node, i) => node !== wanted[i]);
  const isAfter = (node, other) => other.compareDocumentPosition(node) === Node.DOCUMENT_POSITION_FOLLOWING;
  const wouldMove = (node) => firstMoved?.contains(node) || isAfter(node, firstMoved ?? old);
  if (isList && inUse.some(wouldMove)) return true;
  spare.filter((node) => !wanted.includes(node)).forEach((node) => node.remove());
  wanted.forEach((node, i) => {
    const there = childrenOf(old)[i];
    if (there !== node) old.insertBefore(node, there);
  });
  return held;
}

// patch is patchChildren for a node itself. Selected text is held back too, and an open card is left to loadCard.
function patch(old, fresh, inUse) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data === fresh.data) return false;
    if (inUse.length && !getSelection().isCollapsed && getSelection().containsNode(old, true)) return true;
    old.data = fresh.data;
    return false;
  }
  if (old.matches(".card[open]")) {
    if (old.listedAs !== fresh.innerHTML) loadCard(old);
    old.listedAs = fresh.innerHTML;
    return false;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    else if (old.getAttribute(name) !== fresh.getAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
  }
  return patchChildren(old, fresh, inUse);
}

// loadCard fills a card's body. A call's brings the card's own line too, which may have changed.
async function loadCard(card) {
  const body = card.querySelector(".body");
  const response = await fetch(card.dataset.body).catch(() => null);
  if (!response?.ok) {
    if (!body.hasChildNodes()) body.textContent = "This could not be loaded.";
    return;
  }
  const fresh = parse(await response.text());
  const latest = fresh.querySelector("template")?.content.firstElementChild;
  if (latest) {
    // A call gets another id when a second observer's span joins it.
    card.id = latest.id;
    patchChildren(card.firstElementChild, latest.firstElementChild, []);
  }
  patchChildren(body, fresh, []);
}
addEventListener("toggle", ({ target }) => target.matches(".card[open]") && loadCard(target), true);
// No feed tells of the end of a call in a timeline, or of one that newer calls have pushed out.
setInterval(() => {
  if (!document.hidden) document.querySelectorAll(".card:is([open], .gone, .gone > *):has(> summary .busy)").forEach(loadCard);
}, 2000);

// inUseWithin returns what someone points at, or has focused or selected.
function inUseWithin(part) {
  const { isCollapsed, anchorNode, focusNode } = getSelection();
  const pointedAt = [...part.querySelectorAll(":hover")].at(-1);
  const selected = isCollapsed ? [] : [anchorNode, focusNode];
  return [pointedAt, part.querySelector(":focus-visible"), ...selected].filter((node) => node && part.contains(node));
}

function followLive(feed) {
  const say = (text, tone) => Object.assign(byId("connection"), { textContent: text, className: `tag ${tone}` });
  // These have the latest HTML of each part, for as long as some of it is not shown.
  const waiting = {};

  // The feed also holds still for someone who has a card open, or has scrolled into it.
  function inUseInFeed() {
    const { top, bottom } = feed.parentElement.getBoundingClientRect();
    if (bottom < 0 || top > innerHeight) return [];
    const isRead = top < 0 || holdsOpenCard(feed);
    return isRead ? [...feed.querySelectorAll(".card")] : inUseWithin(feed);
  }

  function apply(part, inUse) {
    const isHeld = waiting[part.id] && patchChildren(part, parse(waiting[part.id]), inUse);
    if (!isHeld) delete waiting[part.id];
  }

  function applyAll() {
    apply(byId("figures"), inUseWithin(byId("figures")));
    apply(feed, inUseInFeed());
    const unseen = [...parse(waiting.feed ?? "").querySelectorAll(".card")].filter(({ id }) => !byId(id)).length;
    Object.assign(byId("held"), { hidden: !unseen, textContent: `Show ${unseen} new` });
    const state = waiting.figures ? "partly paused" : "live";
    if (isLive && byId("connection").textContent !== state) say(state, waiting.figures ? "warn" : "good");
  }
  setInterval(() => (waiting.feed || waiting.figures) && applyAll(), 500);
  byId("held").addEventListener("click", () => {
    apply(feed, []);
    applyAll();
    scrollBy(0, Math.min(feed.parentElement.getBoundingClientRect().top - 1, 0));
  });

  let source, timer;
  function disconnect(text, tone) {
    source?.close();
    clearTimeout(timer);
    isLive = false;
    say(text, tone);
  }
  function reconnect() {
    disconnect("reconnecting", "warn");
    checkSession();
    timer = setTimeout(connect, 1000);
  }
  function connect() {
    source = new EventSource("/live");
    source.onerror = reconnect;
    source.addEventListener("stalls", ({ data }) => showStalls(JSON.parse(data)));
    for (const id of ["feed", "figures"]) {
      source.addEventListener(id, ({ data }) => {
        waiting[id] = JSON.parse(data);
        applyAll();
      });
    }
    // This comes once all parts have, and then every ten seconds. A connection can be lost without an error.
    source.addEventListener("alive", () => {
      isLive = true;
      applyAll();
      clearTimeout(timer);
      timer = setTimeout(reconnect, 25000);
    });
  }
  // A browser allows few connections to one host, and a hidden tab needs none.
  function connectIfSeen() {
    disconnect("connecting", "plain");
    if (!document.hidden) connect();
  }
  document.addEventListener("visibilitychange", connectIfSeen);
  connectIfSeen();
}
if (byId("feed")) followLive(byId("feed"));
