#include "verify/inputs/sizes.h"

#include <algorithm>
#include <cmath>

namespace tir2cl::verify {
namespace {

constexpr double kLargeElements = 1 << 17;
constexpr size_t kMostEditConstants = 4;
constexpr size_t kMostEdges = 6;
constexpr size_t kMostCombinations = 27;

class SizeLister {
 public:
  explicit SizeLister(const InputMaker& inputs) : inputs_(inputs), usual_(inputs.chosen_sizes()) {}

  /// Lists the sizes unless they are known or too large, and says whether they are small enough.
  bool add(const ChosenSizes& sizes) {
    if (elements(sizes) > kMostElements) return false;
    if (sizes != usual_ && std::ranges::count(list, sizes) == 0) list.push_back(sizes);
    return true;
  }

  void add_reversed() {
    ChosenSizes sizes = usual_;
    for (size_t i = 0; i < sizes.size(); ++i) sizes[i].second = usual_[sizes.size() - 1 - i].second;
    add(sizes);
  }

  void add_all(int64_t value) { add(all(value)); }

  /// Gives each size the value in its turn, and makes the others small if they would not leave room.
  void add_each(int64_t value) {
    for (size_t i = 0; value > 0 && i < usual_.size(); ++i) {
      if (elements(with(usual_, i, value)) > kLargeElements || !add(with(usual_, i, value)))
        add(with(all(2), i, value));
    }
  }

  /// For a bound on a position in a tensor, rather than on a size.
  void add_each_reaching(double wanted) {
    for (size_t i = 0; wanted <= kMostElements && i < usual_.size(); ++i) {
      const double first = elements(with(usual_, i, 1));
      const double step = elements(with(usual_, i, 2)) - first;
      if (step > 0 && wanted > elements(usual_)) add(with(usual_, i, static_cast<int64_t>(wanted / step) | 1));
    }
  }

  /// Moves all the sizes that have bounds at once, since a branch may ask something of each.
  void add_combinations(const std::map<std::string, std::set<int64_t>>& bounds) {
    std::vector<ChosenSizes> combinations{usual_};
    for (size_t i = 0; i < usual_.size(); ++i) {
      if (!bounds.contains(usual_[i].first)) continue;
      std::vector<ChosenSizes> longer;
      for (const ChosenSizes& sizes : combinations) {
        for (const int64_t bound : bounds.at(usual_[i].first)) {
          for (const int64_t step : {0, 1, -1}) {
            if (bound > -step && bound < INT32_MAX && longer.size() < kMostCombinations)
              longer.push_back(with(sizes, i, bound + step));
          }
        }
      }
      if (!longer.empty()) combinations = std::move(longer);
    }
    for (const ChosenSizes& sizes : combinations) add(sizes);
  }

  std::vector<ChosenSizes> list;

 private:
  static ChosenSizes with(ChosenSizes sizes, size_t position, int64_t value) {
    sizes[position].second = value;
    return sizes;
  }

  ChosenSizes all(int64_t value) const {
    ChosenSizes sizes = usual_;
    for (auto& size : sizes) size.second = value;
    return sizes;
  }

  double elements(const ChosenSizes& sizes) const {
    try {
      return count_elements(resized(inputs_, sizes));
    } catch (const InputError&) {
      return HUGE_VAL;  // A shape overflows, or divides by zero.
    }
  }

  const InputMaker& inputs_;
  const ChosenSizes& usual_;
};

}  // namespace

std::vector<ChosenSizes> other_sizes(const InputMaker& inputs, const Hints& hints) {
  if (inputs.chosen_sizes().empty()) return {};
  SizeLister lister(inputs);
  lister.add_reversed();
  std::vector<double> bounds = hints.near_edit;
  std::erase_if(bounds, [](double value) { return value < 1 || value > kMostElements || value != std::floor(value); });
  bounds.resize(std::min(bounds.size(), kMostEditConstants));
  for (const double bound : bounds) {
    lister.add_each_reaching(bound * static_cast<double>(inputs.signature().params.size() + 1));
    for (const int64_t step : {2, 0, -1}) lister.add_each(static_cast<int64_t>(bound) + step);
  }
  if (hints.size_bounds.size() > 1) lister.add_combinations(hints.size_bounds);
  lister.add_all(1);
  lister.add_each(1);
  lister.add_all(64);
  std::vector<int64_t> edges = hints.edges;
  std::erase_if(edges, [](int64_t edge) { return edge < 2 || edge > 4096; });
  std::ranges::sort(edges, std::greater());
  edges.resize(std::min(edges.size(), kMostEdges));
  for (const int64_t edge : edges) {
    for (const int64_t step : {1, 0}) lister.add_each(edge + step);
  }
  lister.add_each(2);
  lister.add_each_reaching(kLargeElements);
  return std::move(lister.list);
}

InputMaker resized(InputMaker inputs, const ChosenSizes& sizes) {
  for (const auto& [name, value] : sizes) inputs.set_size(name, value);
  return inputs;
}

double count_elements(const InputMaker& inputs) {
  double total = 0;
  for (size_t param = 0; param < inputs.signature().params.size(); ++param) {
    double count = 1;
    for (const int64_t extent : inputs.shape(param)) count *= static_cast<double>(extent);
    total += count;
  }
  return total;
}

}  // namespace tir2cl::verify
