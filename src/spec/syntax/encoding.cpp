#include "spec/syntax/encoding.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/stringbuffer.h>

namespace opbench::spec {

std::string to_utf8(std::string_view bytes) {
  using namespace rapidjson;
  MemoryStream file(bytes.data(), bytes.size());
  AutoUTFInputStream<unsigned, MemoryStream> in(file);
  StringBuffer out;
  while (in.Peek() != 0 || file.Tell() < bytes.size()) {
    // The stream has read one character ahead.
    const char* const next = file.src_;
    if (Transcoder<AutoUTF<unsigned>, UTF8<>>::Transcode(in, out)) continue;
    UTF8<>::Encode(out, static_cast<unsigned char>(next[-1]));  // As Latin-1.
    file.src_ = next;
    in.Take();
  }
  return {out.GetString(), out.GetSize()};
}

}  // namespace opbench::spec
