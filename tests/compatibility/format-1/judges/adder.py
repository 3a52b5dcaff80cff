def decide(result, dimension):
    return str(sum(map(int, result.input.split("+")))) == result.output.strip()
