#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <random>
#include <vector>

namespace tir2cl::random {

/// The numbers that decide a program. Any list of them gives a valid program, and smaller ones a simpler program, so
/// shrinking works on the list and need know nothing of TIR.
class Choices {
 public:
  explicit Choices(uint64_t seed) : generator_(std::in_place, seed) {}
  /// Replays a list, and then gives zeros.
  explicit Choices(std::vector<int> list) : list_(std::move(list)) {}

  /// From `low` to `high`, both included.
  int between(int low, int high);
  bool one_in(int count) { return between(1, count) == count; }
  /// A position in `weights`, as likely as its weight.
  int weighted(std::initializer_list<int> weights);

  template <class T>
  const T& pick(const std::vector<T>& options) {
    return options[between(0, static_cast<int>(options.size()) - 1)];
  }
  template <class T>
  T pick(std::initializer_list<T> options) {
    return pick(std::vector<T>(options));
  }

  /// Calls `make`, and notes that the choices that it takes belong together, so that shrinking drops them as one.
  template <class F>
  auto part(F make) {
    const size_t part = parts_.size();
    parts_.emplace_back(next_, next_);
    auto result = make();
    parts_[part].second = next_;
    return result;
  }

  /// What has been taken so far.
  std::vector<int> taken() const { return {list_.begin(), list_.begin() + static_cast<ptrdiff_t>(next_)}; }
  const std::vector<std::pair<size_t, size_t>>& parts() const { return parts_; }

 private:
  std::optional<std::mt19937_64> generator_;
  std::vector<int> list_;
  size_t next_ = 0;
  std::vector<std::pair<size_t, size_t>> parts_;
};

/// Looks for simpler choices for which `fails` still holds, until none is found or `attempts` are spent.
/// `failing` has been used, and `fails` uses those that it is given.
Choices shrink(Choices failing, const std::function<bool(Choices&)>& fails, int attempts);

}  // namespace tir2cl::random
