#include "converter/onnx/identify.h"

#include <algorithm>
#include <cctype>
#include <string_view>

namespace mote::convert {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  const char* description;
};

constexpr Signature kSignatures[] = {
    {4, "MOTE", "a .mote file, which is converted already"},
    {4, "TFL3", "a TFLite (TensorFlow Lite) model: export it to ONNX first, with tf2onnx for example"},
    {4, "ORTM", "a model in ONNX Runtime's .ort format"},
    {4, "ET12", "an ExecuTorch program: export the PyTorch model with torch.onnx.export instead"},
    {0, "\x1f\x8b", "compressed with gzip: unpack it first, with gunzip"},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd: unpack it first"},
    {0, "\xfd\x37zXZ", "compressed with xz: unpack it first"},
    {0, "BZh", "compressed with bzip2: unpack it first"},
    {257, "ustar", "a tar archive: unpack it first"},
    {0, "\x80\x02\x8a\x0a", "a PyTorch checkpoint: export the model with torch.onnx.export first"},
    {0, "\x80\x04\x95", "a Python pickle: export the model to ONNX first"},
    {0, "\x80\x05\x95", "a Python pickle: export the model to ONNX first"},
    {0, "\x89HDF", "an HDF5 file, such as Keras writes: export the model to ONNX first"},
    {0, "GGUF", "a GGUF model: use an ONNX export of it"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x89PNG", "a PNG image"},
    {0, "\xff\xd8\xff", "a JPEG image"},
    {8, "WAVE", "a WAV recording"},
    {0, "\0asm"sv, "a WebAssembly module"},
};

std::string_view head_of(std::span<const uint8_t> file) {
  return {reinterpret_cast<const char*>(file.data()), std::min<size_t>(file.size(), 1024)};
}

bool holds_at(std::string_view head, size_t offset, std::string_view bytes) {
  return head.size() >= offset && head.substr(offset).starts_with(bytes);
}

std::optional<std::string> describe_text(std::string_view head) {
  if (head.starts_with("\xef\xbb\xbf")) head.remove_prefix(3);
  std::string text;
  for (const unsigned char c : head) {
    if (c < ' ' && !std::isspace(c)) return std::nullopt;
    if (!text.empty() || !std::isspace(c)) text += static_cast<char>(std::tolower(c));
  }
  if (text.starts_with('<') && text.find("html") != std::string::npos) {
    return "an HTML page: the download gave an error page, or the page about the file, in place of the file";
  }
  if (text.starts_with("<?xml")) return "an XML document, perhaps a server's error message";
  if (text.starts_with('{')) return "JSON text, perhaps a server's error message or a configuration file";
  if (text.starts_with("ir_version")) return "ONNX in text form: save it as binary, with onnx.save";
  const auto is_plain = [](unsigned char c) { return c >= ' ' && c < 127; };
  const std::string line(head.begin(), std::find_if_not(head.begin(), head.end(), is_plain));
  return line.empty() ? "text" : "text, beginning \"" + line.substr(0, 60) + "\"";
}

}  // namespace

bool is_mote_file(std::span<const uint8_t> file) { return holds_at(head_of(file), 4, "MOTE"); }

bool is_git_lfs_pointer(std::span<const uint8_t> file) { return head_of(file).starts_with("version https://git-lfs"); }

std::optional<std::string> describe_foreign_file(std::span<const uint8_t> file) {
  const std::string_view head = head_of(file);
  if (head.empty()) return "empty";
  if (is_git_lfs_pointer(file)) return "a Git LFS pointer: run `git lfs pull` to fetch the real file";
  for (const Signature& signature : kSignatures) {
    if (holds_at(head, signature.offset, signature.bytes)) return signature.description;
  }
  if (head.starts_with("PK\x03\x04")) {
    if (head.find("data.pkl") == std::string_view::npos) return "a zip archive: unpack it first";
    return "a PyTorch checkpoint: export the model with torch.onnx.export first";
  }
  // A 64-bit length, and then a JSON header.
  if (holds_at(head, 4, "\0\0\0\0{"sv)) return "a safetensors file, which has weights but no graph: use an ONNX export";
  return describe_text(head);
}

}  // namespace mote::convert
