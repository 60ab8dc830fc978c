import js from "@eslint/js";
import nx from "@nx/eslint-plugin";
import { defineConfig } from "eslint/config";
import tseslint from "typescript-eslint";
import { noOpMethods } from "./tools/workspace/src/no-op-methods.js";

/** The packages that each package may import, by Nx tag. docs/architecture.md draws the same arrows. */
const MAY_IMPORT = {
  core: [],
  registry: ["core"],
  autograph: ["core"],
  graph: ["core"],
  kernel: ["core", "graph"],
  "backend-native": ["core", "kernel"],
  "backend-kit": ["core", "graph"],
  tensor: ["core", "graph"],
  nn: ["core", "registry", "tensor"],
  data: ["core", "registry", "tensor"],
  symbol: ["core"],
  mxnet: ["core", "graph", "symbol", "tensor"],
  onnx: ["core", "graph", "symbol", "tensor"],
  tfjs: ["core", "graph", "symbol", "tensor"],
  "pipelines-dsl": ["core"],
  "pipelines-runner": ["core"],
  "pipelines-temporal": ["core", "pipelines-runner"],
  "backend-cpu": ["core", "kernel"],
  "backend-webgpu": ["core", "kernel"],
  sdk: ["*"],
  cli: ["*"],
  app: ["*"],
  tool: ["*"],
};

export default defineConfig(
  { ignores: ["**/dist", ".nx"] },
  js.configs.recommended,
  tseslint.configs.strict,
  {
    plugins: { "@nx": nx },
    rules: {
      "no-undef": "off",
      "@typescript-eslint/no-unused-vars": [
        "error",
        { argsIgnorePattern: "^_", varsIgnorePattern: "^_$", ignoreRestSiblings: true },
      ],
      "@nx/enforce-module-boundaries": [
        "error",
        {
          depConstraints: Object.entries(MAY_IMPORT).map(([sourceTag, onlyDependOnLibsWithTags]) => ({
            sourceTag,
            onlyDependOnLibsWithTags,
          })),
          // A test imports its own package by name, as a user would.
          allowCircularSelfDependency: true,
          checkDynamicDependenciesExceptions: ["@weft/.*"],
        },
      ],
    },
  },
  {
    files: ["**/src/**/*.ts"],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/no-misused-promises": "error",
      "@typescript-eslint/no-unsafe-return": "error",
      "@typescript-eslint/switch-exhaustiveness-check": [
        "error",
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ["packages/{tensor,nn,data}/src/**/*.ts"],
    plugins: { weft: { rules: { "no-op-methods": noOpMethods } } },
    rules: { "weft/no-op-methods": "error" },
  },
);
