/* Each mode spends nearly all its time in one thing: formatting for a file, or for a string. */
#include <fstream>
#include <sstream>
#include <string>

int main(int, char **words)
{
    std::string mode = words[1];
    std::ifstream in("in");
    std::ofstream out("out");
    int whole = 0;
    float real = 0;
    while (mode == "ints" && in >> whole)
        continue;
    while (mode == "floats" && in >> real)
        continue;
    for (int i = 0; mode == "doubles" && i < 200000; i++)
        out << i * 0.37 << ' ';
    std::stringbuf buffer;
    std::ostream text(&buffer);
    for (int i = 0; mode == "strings" && i < 200000; i++)
        text << i * 0.37;
    out << buffer.str();
}
