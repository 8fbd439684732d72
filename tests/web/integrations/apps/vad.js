import { MicVAD, NonRealTimeVAD } from '@ricky0123/vad-web';

const RATE = 16000;

/** A buzz through three moving formants, between two silences: enough like a voice. */
function utterance() {
  const vowels = [
    [730, 1090, 2440],
    [270, 2290, 3010],
    [570, 840, 2410],
    [530, 1840, 2480],
  ];
  const memories = [
    [0, 0],
    [0, 0],
    [0, 0],
  ];
  let phase = 0;
  const voice = Float32Array.from({ length: 2 * RATE }, (_, index) => {
    const time = index / RATE;
    phase = (phase + (130 + 25 * Math.sin(5 * time)) / RATE) % 1;
    const place = 4 * time;
    const [from, to] = [0, 1].map((next) => vowels[(Math.floor(place) + next) % vowels.length]);
    return memories.reduce(
      (sample, memory, formant) => {
        const frequency = from[formant] + (to[formant] - from[formant]) * (place % 1) ** 3;
        const [a, b] = [2 * 0.98 * Math.cos((2 * Math.PI * frequency) / RATE), -(0.98 ** 2)];
        memory.unshift((1 - a - b) * sample + a * memory[0] + b * memory.pop());
        return memory[0];
      },
      (phase - 0.5) * 0.15 * Math.sqrt(Math.abs(Math.sin(Math.PI * place))),
    );
  });
  const audio = new Float32Array(5 * RATE);
  audio.set(voice, RATE);
  return audio;
}

const ortConfig = ({ env }) => Object.assign(env.wasm, { wasmPaths: '/ort/', numThreads: 1 });

async function main() {
  const audio = utterance();
  const offline = await NonRealTimeVAD.new({ modelURL: '/vad/silero_vad_legacy.onnx', ortConfig });
  const segments = [];
  for await (const { start, end } of offline.run(audio, RATE)) segments.push([start, end]);

  const chances = [];
  const live = await MicVAD.new({
    model: 'v5',
    baseAssetPath: '/vad/',
    onnxWASMBasePath: '/ort/',
    ortConfig,
    getStream: async () => new AudioContext().createMediaStreamDestination().stream,
    startOnLoad: false,
    onFrameProcessed: ({ isSpeech }) => chances.push(isSpeech),
  });
  live.frameProcessor.resume();
  for (let start = 0; start + 512 <= audio.length; start += 512)
    await live.processFrame(audio.slice(start, start + 512));
  return { segments, chances };
}

globalThis.outcome = main();
