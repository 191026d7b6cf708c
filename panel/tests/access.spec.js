import { AxeBuilder } from "@axe-core/playwright";
import { button, expect, test } from "./harness.js";
import { stage, views } from "./scene.js";

for (const [colorScheme, width] of [
  ["light", 1280],
  ["dark", 320],
]) {
  test(`every view fits and passes axe: ${colorScheme}, ${width} px`, async ({ page, rack, visit }) => {
    test.slow();
    await stage(rack);
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    await visit("tools");
    for (const [name, [route, settle]] of Object.entries(views)) {
      await page.goto(`${rack.url}/#/${route}`);
      await settle(page);
      const { violations } = await new AxeBuilder({ page })
        .setLegacyMode()
        .options({ preload: false, resultTypes: ["violations"] })
        .analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect
        .soft(
          serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
          name,
        )
        .toEqual([]);
      const overflowing = await page
        .locator("html, .page, .detail")
        .evaluateAll((all) => all.filter((own) => own.scrollWidth > own.clientWidth).length);
      expect.soft(overflowing, name).toBe(0);
    }
  });
}

test("the theme can be chosen, and is remembered", async ({ page, rack, visit }) => {
  await rack.serve({});
  await visit("tools");
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(255, 255, 255)");
  await button(page, "Switch theme").click();
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(21, 23, 28)");
});
