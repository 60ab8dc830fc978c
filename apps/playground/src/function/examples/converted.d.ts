declare module "*?converted" {
  const program: import("../program.ts").Program;
  export default program;
}
