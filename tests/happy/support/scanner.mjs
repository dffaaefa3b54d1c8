// Reads a QR code with an independent decoder.

import jsQR from "jsqr";

const SCALE = 4;

/** `rows` has a boolean for each module, margin included, which says whether it is dark. */
export function scanModules(rows) {
  const width = rows[0].length * SCALE;
  const pixels = rows.flatMap((row) => {
    const line = row.flatMap((isDark) =>
      Array(SCALE)
        .fill(isDark ? [0, 0, 0, 255] : [255, 255, 255, 255])
        .flat(),
    );
    return Array(SCALE).fill(line).flat();
  });
  return jsQR(Uint8ClampedArray.from(pixels), width, rows.length * SCALE, { inversionAttempts: "dontInvert" })
    ?.data;
}

/** The code among the lines that a command has printed, in half blocks. */
export function scanText(output) {
  const lines = output.split("\n").filter((line) => /^[ █▀▄]{20,}$/.test(line));
  return scanModules(
    lines.flatMap((line) => ["█▀", "█▄"].map((dark) => [...line].map((cell) => dark.includes(cell)))),
  );
}
