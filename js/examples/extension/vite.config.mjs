const rollupOptions = { input: ['worker.js', 'popup.html'], output: { entryFileNames: '[name].js' } };
export default { build: { rollupOptions } };
