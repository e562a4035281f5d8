import fc from 'fast-check';
import { expect, it } from 'vitest';
import { matchesName, searcherFor } from '../../src/model/patterns.js';

const ATOMS = ['a', 'ab', 'ba', 'a-', '.', '\\w', '\\|', '\\(', '\\x61', '\\u0061', '[ab]', '[(|]', '[^\\]]'];
const COUNTS = ['', '', '', '?', '*', '+', '{0}', '{0,2}', '{2}', '*?'];

const { pattern } = fc.letrec<{ pattern: string; term: string }>((tie) => ({
  pattern: fc
    .array(fc.array(tie('term'), { maxLength: 3 }), { minLength: 1, maxLength: 2 })
    .map((alternatives) => alternatives.map((terms) => terms.join('')).join('|')),
  term: fc.oneof(
    { maxDepth: 2 },
    fc.tuple(fc.constantFrom(...ATOMS), fc.constantFrom(...COUNTS)).map((parts) => parts.join('')),
    fc
      .tuple(fc.constantFrom('(', '(?:', '(?!'), tie('pattern'), fc.constantFrom(')', ')?'))
      .map((parts) => parts.join('')),
  ),
}));
const texts = fc.array(fc.string({ unit: fc.constantFrom('a', 'b', '-', '|', '('), maxLength: 5 }), { minLength: 20 });

it('finds just what the regular expression finds', () => {
  fc.assert(
    fc.property(pattern, texts, (source, samples) => {
      expect(samples.map(searcherFor(source))).toEqual(samples.map((text) => text.search(new RegExp(source))));
      const whole = new RegExp(`^(?:${source})$`);
      expect(samples.filter((text) => matchesName(source, text))).toEqual(samples.filter((text) => whole.test(text)));
    }),
    { numRuns: 3000 },
  );
});

it.each([
  ['pyreadline3?', 'pyreadline', true],
  ['spconv-cu\\d+', 'spconv-cu118', true],
  ['spconv-cu\\d+', 'my-spconv-cu118', false],
  ['cuda(?!-python).*|nccl', 'cuda-python', false],
  ['(no)?mkl(-.*)?|blas', 'nomkl', true],
])('holds %s against the whole of %s', (source, name, matches) => expect(matchesName(source, name)).toBe(matches));
