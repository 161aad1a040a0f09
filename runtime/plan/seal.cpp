#include "runtime/plan/seal.h"

#include "runtime/hash.h"

namespace tir2cl::runtime {
namespace {

constexpr size_t kDigits = 16;
constexpr std::string_view kMark = kBlankSeal.substr(0, kBlankSeal.size() - kDigits);

}  // namespace

std::string sealed(std::string bytes) {
  return bytes.replace(bytes.rfind(kBlankSeal) + kMark.size(), kDigits, content_hash(bytes), 0, kDigits);
}

bool is_sealed(std::string bytes) {
  const size_t mark = bytes.rfind(kMark);
  if (mark == std::string::npos) return false;
  const std::string digits = bytes.substr(mark + kMark.size(), kDigits);
  bytes.replace(mark, kBlankSeal.size(), kBlankSeal);
  return digits == content_hash(bytes).substr(0, kDigits);
}

}  // namespace tir2cl::runtime
