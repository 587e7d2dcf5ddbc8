// What a reader would find wrong with the page's layout, on a screen of this width.
(width) => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)].filter((one) => one.getClientRects().length);
  const overlap = (...pair) => {
    const [a, b] = pair.map((one) => one.getBoundingClientRect());
    return Math.min(a.right, b.right) - Math.max(a.left, b.left) > 3 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  };
  const isCovered = (legend) => all(".nsewdrag, .modebar, .infolayer > [class^=legend]").some((one) => one !== legend && overlap(one, legend));
  const isTiny = (text) => parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b) < 9;
  const isBlankOrCut = (canvas) => {
    const { width: w, height: h } = canvas, pen = canvas.getContext("2d");
    const inked = (area) => pen.getImageData(...area).data.some(Boolean);
    return !inked([0, 0, w, h]) || [[0, 0, w, 1], [0, 0, 1, h], [w - 1, 0, 1, h], [0, h - 1, w, 1]].some(inked);
  };
  const faults = {
    "overflows sideways": [document.documentElement].filter((one) => one.scrollWidth > width),
    "is not drawn": all(".plot, #signals").filter((one) => !one.querySelector(".main-svg")),
    "overlaps": all(".infolayer > [class^=legend]").filter(isCovered),
    "is too small to read": all("svg text").filter(isTiny),
    "is blank or cut off": all(".replay canvas, #scene").filter(isBlankOrCut),
    "came from a user's markup": all("img, b, tspan[style*=bold]").filter((one) => !one.matches("figure b, #phase")),
    "is below the first screen": all("#stop").filter((one) => one.getBoundingClientRect().bottom > 0.8 * innerHeight),
  };
  return Object.entries(faults).flatMap(([fault, found]) => found.map((one) => `${one.tagName} ${one.id || one.textContent.slice(0, 40)} ${fault}`));
}
