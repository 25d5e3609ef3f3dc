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
    if (Transcoder<AutoUTF<unsigned>, UTF8<>>::Transcode(in, out)) continue;
    out.Clear();
    for (const unsigned char latin1 : bytes) UTF8<>::Encode(out, latin1);
    break;
  }
  return {out.GetString(), out.GetSize()};
}

}  // namespace opbench::spec
