import mote = require('mote-onnx');
import ort = require('mote-onnx/ort');

export const model: Promise<mote.Model> = mote.load('model.mote');
export const session: Promise<ort.InferenceSession> = ort.InferenceSession.create('model.mote');
