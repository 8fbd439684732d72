import js from '@eslint/js';
import globals from 'globals';

// See web/src/globals.d.ts.
const bundled = Object.fromEntries(
  ['CONVERTER_VERSION', 'HAS_STATE', 'IS_LEAN', 'TRIMMED_FLAVOURS'].map((name) => [name, 'readonly']),
);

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
