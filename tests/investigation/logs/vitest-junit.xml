<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="2" failures="2" errors="0" time="0.774">
    <testsuite name="v.spec.mjs" timestamp="2027-01-02T05:56:47.830Z" hostname="ci" tests="2" failures="2" errors="0" skipped="0" time="0.023803162">
        <testcase classname="v.spec.mjs" name="cart &gt; adds up" time="0.012538451">
            <failure message="Cannot read properties of undefined (reading &apos;amount&apos;)" type="TypeError">
TypeError: Cannot read properties of undefined (reading &apos;amount&apos;)
 ❯ src/cart.js:1:71
 ❯ Module.total src/cart.js:1:42
 ❯ v.spec.mjs:2:57
            </failure>
        </testcase>
        <testcase classname="v.spec.mjs" name="cart &gt; is right" time="0.002344757">
            <failure message="expected +0 to be 1 // Object.is equality" type="AssertionError">
AssertionError: expected +0 to be 1 // Object.is equality

- Expected
+ Received

- 1
+ 0

 ❯ v.spec.mjs:3:52
            </failure>
        </testcase>
    </testsuite>
</testsuites>
