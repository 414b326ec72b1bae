import pytest

from boltprof.names import cxx


@pytest.mark.parametrize(
    ("signature", "qualified", "plain", "own"),
    [
        ("a::Stack<int>::push<long>(long) const &", "a::Stack<int>::push<long>", "a::Stack::push", "push"),
        ("A<B<int> >::operator()(void (*)(int))", "A<B<int> >::operator()", "A::operator()", "operator()"),
        ("A<int>::operator>>(int)", "A<int>::operator>>", "A::operator>>", "operator>>"),
        ("A<int>::operator<(A<int>)", "A<int>::operator<", "A::operator<", "operator<"),
        ("A::name[abi:cxx11]()", "A::name[abi:cxx11]", "A::name[abi:cxx11]", "name"),
        ("A<int>::count", "A<int>::count", "A::count", ""),
    ],
)
def test_parts(signature, qualified, plain, own):
    assert cxx.without_parameters(signature) == qualified
    assert cxx.without_templates(qualified) == plain
    assert cxx.own_name(signature) == own


def test_an_enclosing_function_loses_its_parameters_only_on_request():
    assert cxx.without_parameters("f(int)::local") == "f(int)::local"
    assert cxx.without_any_parameters("f(void (*)(int)) const::$_0::operator()() const") == "f::$_0::operator_2829"
