declare module "@babel/plugin-transform-typescript" {
  const plugin: import("@babel/core").PluginTarget;
  export default plugin;
}
