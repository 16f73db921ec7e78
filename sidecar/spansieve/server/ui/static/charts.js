"use strict";

const COLOURS = ["#2563eb", "#ea580c", "#059669", "#9333ea", "#db2777", "#0891b2", "#ca8a04", "#64748b"];
const FORMATS = {
  rate: (value) => `${+(100 * value).toFixed(1)}%`,
  usd: (value) => `$${+value.toPrecision(2)}`,
  seconds: (value) => `${+value.toPrecision(3)} s`,
};

const rows = JSON.parse(document.getElementById("series")?.textContent ?? "[]");
const times = [...new Set(rows.map((row) => row.time))];
const slices = [...new Set(rows.map((row) => row.slice))].sort();
const cells = new Map(rows.map((row) => [`${row.time} ${row.slice}`, row]));

for (const place of document.querySelectorAll("[data-chart]")) {
  const format = (value) => (value == null ? "–" : FORMATS[place.dataset.unit](value));
  const axis = { stroke: getComputedStyle(place).color, grid: { stroke: "#8882" }, ticks: { show: false } };
  const size = () => ({ width: place.clientWidth, height: 190 });
  const options = {
    ...size(),
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "UTC"),
    scales: { y: { range: (_, __, most) => [0, most || 1] } },
    axes: [axis, { ...axis, size: 64, values: (_, ticks) => ticks.map(format) }],
    series: [
      { label: "UTC" },
      ...slices.map((slice, index) => ({
        label: slice.slice(0, 24) || "all",
        stroke: COLOURS[index % COLOURS.length],
        width: 2,
        spanGaps: true,
        value: (_, value) => format(value),
      })),
    ],
  };
  const lines = slices.map((slice) => times.map((time) => cells.get(`${time} ${slice}`)?.[place.dataset.chart] ?? null));
  const chart = new uPlot(options, [times, ...lines], place);
  new ResizeObserver(() => chart.setSize(size())).observe(place);
}
