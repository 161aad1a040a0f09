#include "tests/random/choices.h"

#include <algorithm>
#include <numeric>

namespace tir2cl::random {
namespace {

class Shrinker {
 public:
  Shrinker(Choices failing, const std::function<bool(Choices&)>& fails, int attempts)
      : best_(std::move(failing)), fails_(fails), attempts_(attempts) {}

  Choices run() && {
    for (std::vector<int> before; before != best_.taken() && attempts_ > 0;) {
      before = best_.taken();
      for (size_t part = 0; part < best_.parts().size(); ++part) {
        while (part < best_.parts().size() && simplify(part)) continue;
      }
      for (size_t i = 0; i < best_.taken().size(); ++i) {
        if (const int value = best_.taken()[i]; value > 0 && !replace({i, i + 1}, {0}) && value > 1)
          replace({i, i + 1}, {value / 2});
      }
    }
    return std::move(best_);
  }

 private:
  /// Tries a part as nothing, as the simplest of its kind, and as each of the parts directly inside it.
  bool simplify(size_t part) {
    const auto parts = best_.parts();
    const auto [begin, end] = parts[part];
    if (end - begin < 2) return false;
    if (replace(parts[part], {}) || replace(parts[part], {0})) return true;
    const std::vector<int> list = best_.taken();
    for (size_t inner = part + 1, reached = begin; inner < parts.size() && parts[inner].first < end; ++inner) {
      if (parts[inner].first < reached) continue;
      reached = parts[inner].second;
      if (replace(parts[part], {list.data() + parts[inner].first, list.data() + reached})) return true;
    }
    return false;
  }

  bool replace(std::pair<size_t, size_t> range, const std::vector<int>& replacement) {
    if (attempts_-- <= 0) return false;
    const std::vector<int> old = best_.taken();
    std::vector<int> list(old.data(), old.data() + range.first);
    list.insert(list.end(), replacement.begin(), replacement.end());
    list.insert(list.end(), old.data() + range.second, old.data() + old.size());
    Choices candidate(std::move(list));
    if (!fails_(candidate)) return false;
    const std::vector<int> taken = candidate.taken();
    if (std::pair(taken.size(), taken) >= std::pair(old.size(), old)) return false;
    best_ = std::move(candidate);
    return true;
  }

  Choices best_;
  const std::function<bool(Choices&)>& fails_;
  int attempts_;
};

}  // namespace

int Choices::between(int low, int high) {
  const int count = high - low + 1;
  if (next_ == list_.size()) list_.push_back(generator_ ? static_cast<int>((*generator_)() % count) : 0);
  return low + (list_[next_++] %= count);
}

int Choices::weighted(std::initializer_list<int> weights) {
  int rest = between(0, std::accumulate(weights.begin(), weights.end(), 0) - 1);
  return static_cast<int>(std::ranges::find_if(weights, [&](int weight) { return (rest -= weight) < 0; }) -
                          weights.begin());
}

Choices shrink(Choices failing, const std::function<bool(Choices&)>& fails, int attempts) {
  return Shrinker(std::move(failing), fails, attempts).run();
}

}  // namespace tir2cl::random
