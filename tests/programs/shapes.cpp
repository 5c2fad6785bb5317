// What C++ adds: mangled names, templates inlined several levels deep, virtual calls, lambdas,
// a static initializer and exceptions.
// usage: shapes [ROUNDS]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace geometry
{

class Random
{
  public:
    explicit Random(unsigned long seed) noexcept : state(seed)
    {
    }

    unsigned long below(unsigned long limit)
    {
        state = (state * 6364136223846793005UL) + 1442695040888963407UL;
        return (state >> 33) % limit;
    }

  private:
    unsigned long state;
};

Random random(std::getenv("SHAPES_SEED") ? 2 : 1);

struct Degenerate {
    unsigned long size;
};

struct Shape {
    virtual ~Shape() = default;
    virtual unsigned long area(unsigned long size) const = 0;
};

struct Square : Shape {
    unsigned long area(unsigned long size) const override
    {
        return size * size;
    }
};

template <unsigned Steps> struct Staircase : Shape {
    unsigned long area(unsigned long size) const override
    {
        if (random.below(20000) == 0)
            throw Degenerate{size};
        unsigned long sum = 0;
        for (unsigned long step = random.below(Steps); step > 0; step--)
            sum += std::max(step, random.below(size + 1));
        return sum;
    }
};

__attribute__((noinline)) unsigned long measure(const Shape &shape, unsigned long size)
{
    try {
        return shape.area(size) + 1;
    } catch (const Degenerate &failure) {
        return failure.size;
    }
}

__attribute__((noinline)) unsigned long subdivide(const Shape &shape, unsigned long size)
{
    if (size < 8)
        return measure(shape, size);
    return subdivide(shape, size / 2) ^ (subdivide(shape, size / 3) * 3);
}

__attribute__((noinline)) unsigned long median_area(const std::vector<const Shape *> &shapes)
{
    std::vector<unsigned long> areas;
    for (unsigned long left = 5 + random.below(30); left > 0; left--)
        areas.push_back(subdivide(*shapes[random.below(shapes.size())], random.below(30)));
    std::sort(areas.begin(), areas.end(),
              [](unsigned long left, unsigned long right) { return left % 97 < right % 97; });
    return areas[areas.size() / 2];
}

} // namespace geometry

int main(int argc, char **argv)
{
    const geometry::Square square;
    const geometry::Staircase<3> low;
    const geometry::Staircase<9> high;
    const std::vector<const geometry::Shape *> shapes = {&square, &low, &high};
    unsigned long sum = 0;
    for (unsigned long left = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 1000000; left > 0; left--)
        sum += geometry::median_area(shapes);
    std::printf("%lu\n", sum);
    return 0;
}
