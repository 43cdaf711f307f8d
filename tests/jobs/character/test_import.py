@pytest.mark.slow
def test_an_fbx_has_its_objects_in_one_order_whichever_the_importer_took():
    bpy.ops.sakuga.character_import(filepath=scenes.asset("sd_unitychan/Utc_sum_humanoid.fbx"))
    names = [each.name.lower() for each in bpy.context.scene.objects if each.type == "MESH"]
    assert len(names) > 3
    assert names == sorted(names)
