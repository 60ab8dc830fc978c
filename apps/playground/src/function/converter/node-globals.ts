// The little of Node that Babel looks at as it loads. It stays in this worker, where no backend can mistake it.
Object.assign(globalThis, { process: { env: {}, versions: {}, cwd: () => "/" } });
