// Models with key-value caches, each of 2 heads of 4 elements.
import { randomTensor, tensor } from './models.mjs';
import { floats, node, onnxModel, tensorType } from './onnx.mjs';

const heads = (length) => floats('batch', 2, length, 4);

const attend = (queries, cache, result) => [
  node('Transpose', [cache], [`${result}_keys`], { perm: [0, 1, 3, 2] }),
  node('MatMul', [queries, `${result}_keys`], [`${result}_scores`]),
  node('Softmax', [`${result}_scores`], [`${result}_weights`]),
  node('MatMul', [`${result}_weights`, cache], [result]),
];

/** Merged as Whisper's decoder is: the first run fills both caches, and later ones add to one and give an empty constant
 * for the other. It fails at the very end if `at` is not a row of the batch. */
export const decoder = onnxModel({
  opset: 18,
  inputs: {
    x: heads('new'),
    heard: heads('frames'),
    'past_key_values.decoder': heads('past'),
    'past_key_values.encoder': heads('encoded'),
    use_cache_branch: tensorType('bool', [1]),
    at: tensorType('int64', []),
  },
  nodes: [
    node('If', ['use_cache_branch'], ['rows', 'present.decoder', 'present.encoder'], {
      then_branch: {
        constants: { nothing: tensor([], [0, 2, 1, 4]) },
        nodes: [
          node('Concat', ['past_key_values.decoder', 'x'], ['longer'], { axis: 2 }),
          ...attend('x', 'longer', 'own'),
          ...attend('own', 'past_key_values.encoder', 'later'),
          node('Identity', ['nothing'], ['unchanged']),
        ],
        outputs: { later: heads(null), longer: heads(null), unchanged: floats(0, 2, 1, 4) },
      },
      else_branch: {
        nodes: [node('Neg', ['x'], ['begun']), node('Abs', ['heard'], ['keys']), ...attend('x', 'keys', 'first')],
        outputs: { first: heads(null), begun: heads(null), keys: heads(null) },
      },
    }),
    node('Gather', ['rows', 'at'], ['y']),
  ],
  outputs: { y: floats(2, 'new', 4), 'present.decoder': heads('all'), 'present.encoder': heads('encoded') },
});

export const groupedAttention = onnxModel({
  inputs: {
    qkv: floats('batch', 'new', 32),
    'past_key_values.key': heads('past'),
    'past_key_values.value': heads('past'),
    last: tensorType('int32', ['batch']),
    total: tensorType('int32', []),
  },
  nodes: [
    node(
      'com.microsoft.GroupQueryAttention',
      ['qkv', '', '', 'past_key_values.key', 'past_key_values.value', 'last', 'total'],
      ['y', 'present.key', 'present.value'],
      { num_heads: 4, kv_num_heads: 2 },
    ),
  ],
  outputs: { y: floats('batch', 'new', 16), 'present.key': heads('all'), 'present.value': heads('all') },
});

/** For `tokens` new tokens, after which the rows of the batch have these lengths. */
export const groupedInputs = (tokens, lengths) => ({
  qkv: randomTensor([lengths.length, tokens, 32], lengths[0]),
  last: Int32Array.from(lengths, (length) => length - 1),
  total: Int32Array.of(Math.max(...lengths)),
});
