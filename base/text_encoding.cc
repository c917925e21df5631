#include "base/text_encoding.h"

#include <codecvt>
#include <locale>
#include <memory>

namespace tracerd {
namespace {

// These facets know the marks and both byte orders. Unlike iconv, they work in a static binary.
constexpr char32_t kLastCharacter = 0x10ffff;
using Utf8 = std::codecvt_utf8<char32_t, kLastCharacter, std::consume_header>;
using Utf16 = std::codecvt_utf16<char32_t, kLastCharacter, std::consume_header>;

// In either encoding.
constexpr int kMostBytesPerCharacter = 4;

// The mark is what the facet consumes when it is asked for no characters.
template <typename Encoding>
size_t MarkSize(std::string_view bytes) {
  std::mbstate_t state{};
  return Encoding().length(state, bytes.begin(), bytes.end(), 0);
}

Result<std::string_view> ConvertUtf16(std::string_view bytes, std::string* storage) {
  std::mbstate_t state{};
  const size_t most_characters = bytes.size() / 2;
  const auto characters = std::make_unique_for_overwrite<char32_t[]>(most_characters);
  const char* read_end = nullptr;
  char32_t* characters_end = nullptr;
  Utf16().in(state, bytes.begin(), bytes.end(), read_end, characters.get(),
             characters.get() + most_characters, characters_end);
  // A file that was cut off may end in a part of a character.
  if (bytes.end() - read_end >= kMostBytesPerCharacter)
    return Error("it starts as UTF-16 does, but byte {} is not UTF-16", read_end - bytes.begin());

  // Two bytes become at most three.
  storage->resize(3 * most_characters);
  const char32_t* converted_end = nullptr;
  char* text_end = nullptr;
  Utf8().out(state, characters.get(), characters_end, converted_end, storage->data(),
             storage->data() + storage->size(), text_end);
  return std::string_view(storage->data(), text_end);
}

}  // namespace

Result<std::string_view> DecodeText(std::string_view bytes, std::string* storage) {
  if (MarkSize<Utf16>(bytes) != 0) return ConvertUtf16(bytes, storage);
  return bytes.substr(MarkSize<Utf8>(bytes));
}

}  // namespace tracerd
