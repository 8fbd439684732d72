// onnxruntime's .ort files. Only this folder includes it.
#pragma once

#include <cstdint>
#include <span>

namespace onnx {
class ModelProto;
}  // namespace onnx

namespace mote::convert {

bool is_ort_file(std::span<const uint8_t> file);

// Fills `model` with the graph that the file holds, for the ONNX reader to check. Throws Error.
void translate_ort(std::span<const uint8_t> file, onnx::ModelProto& model);

}  // namespace mote::convert
