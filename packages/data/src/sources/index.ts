export { type ArrayOptions, idxRows, loadIdx, loadNpy, npyRows } from "./arrays/files.ts";
export { loadNpz, type NpzOptions } from "./arrays/npz.ts";
export type { FileSource } from "./bytes.ts";
export { type ImageExample, imageFolder, type ImageFolder, type ImageFolderOptions } from "./image-folder.ts";
export type { ColumnType, DecimalMark } from "./text/csv-cells.ts";
export { type CsvColumns, type CsvOptions, type CsvRow, csvRows } from "./text/csv.ts";
export type { TextOptions } from "./text/decoding.ts";
export { jsonLines, textLines } from "./text/lines.ts";
