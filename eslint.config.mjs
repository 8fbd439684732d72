import js from '@eslint/js';
import globals from 'globals';

// See web/src/globals.d.ts.
const bundled = { CONVERTER_VERSION: 'readonly', IS_LEAN: 'readonly', TRIMMED_FLAVOURS: 'readonly' };

export default [
  { ignores: ['build/', 'dist/'] },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, ...globals.node, ...globals.audioWorklet, ...bundled } },
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
];
